"""The built-in player, based on QMediaPlayer. No other part of `player_ext` imports Qt."""
