"""The next-track prediction experiment of Yamada, Harakawa and Iwahashi."""
