from tests.support.history_fixtures import (  # noqa: F401
    dump_database,
    import_contents,
    read_history,
    set_time_zone,
    track_ids,
)
