"""Where Django looks for a backend's connection class."""

import atexit
from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        pool: Any = self.pool
        if pool is None:
            return super().get_new_connection(conn_params)
        if pool.closed:
            # A pool connects in the background, and would report a wrong password as a timeout.
            self.Database.connect(**conn_params).close()
        connection = super().get_new_connection(conn_params)
        try:
            pool.check_connection(connection)
        except OperationalError:
            # After a restart they are all dead. The pool's own check sleeps between one and the
            # next, so callers would time out on a server that is back.
            pool.drain()
            pool.putconn(connection)
            connection = super().get_new_connection(conn_params)
        return connection


@atexit.register
def _close_pools() -> None:
    for pool in vars(base.DatabaseWrapper)["_connection_pools"].values():
        pool.close(timeout=1)
