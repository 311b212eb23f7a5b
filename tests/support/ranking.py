"""Helpers that call the ranker directly, without the rules."""

from engine.recommend.request import RankingRequest, Task


def rank_tracks(engine, at, seeds=(), task=Task.NEXT, **request_fields):
    """Return `{track_id: reason}`, best first, without the last played track."""
    with engine.recommender.lock_dataset() as dataset:
        ranking = engine.recommender.rank_songs(RankingRequest(task, at, seeds, **request_fields))
        last_played = (
            [*dataset.interactions.plays["track"][-1:], *seeds][-1:] if task is Task.NEXT else []
        )
        indices = [index for index, track in enumerate(ranking.tracks) if track not in last_played]
        return dict(
            zip(ranking.tracks[indices].tolist(), ranking.get_reasons(indices), strict=True)
        )


def rank_continuation(engine, at, seeds, **request_fields):
    return rank_tracks(engine, at, seeds, Task.CONTINUE, **request_fields)


def get_top_track(ranking):
    return next(iter(ranking))


def get_rank(ranking, track):
    return list(ranking).index(track)
