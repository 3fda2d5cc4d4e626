"""Where Django looks for a backend's connection class."""

import atexit
import logging
from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError

logger = logging.getLogger(__name__)

_UNDECLARED = "it is behind a pooler; set DATABASE_POOL_MODE, as docs/pgbouncer.md says"
_NO_LOCK_TIMEOUT = (
    "one stuck writer would hold up every caller; run "
    "`ALTER ROLE metis SET lock_timeout = '10s'` for Metis's role, and restart the pooler"
)


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        pool: Any = self.pool
        if pool is None:
            return super().get_new_connection(conn_params)
        if pool.closed:
            # A pool connects in the background, and would report a wrong password as a timeout.
            self._try_out(pool, conn_params)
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

    def _try_out(self, pool: Any, conn_params: dict[str, Any]) -> None:
        """Says what a connection pooler lacks, which would otherwise show only under load."""
        try:
            connection = self.Database.connect(**conn_params)
        except OperationalError as error:
            if "unsupported startup parameter" in str(error):
                raise OperationalError(_UNDECLARED) from error
            raise
        with connection:
            asked = "SELECT current_setting('lock_timeout'), pg_backend_pid()"
            lock_timeout, process = connection.execute(asked).fetchall()[0]
            is_pooled = process != connection.info.backend_pid  # a pooler makes up an id
        is_declared = bool(self.settings_dict.get("POOL_MODE"))
        if is_declared and lock_timeout == "0":
            raise OperationalError(_NO_LOCK_TIMEOUT)
        if is_pooled and not is_declared:
            # If it shares sessions, a statement's or cursor's name may mean another client's query.
            pool.kwargs["prepare_threshold"] = None
            self.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True  # every thread shares this
            logger.warning("The database may fail under load: %s.", _UNDECLARED)


@atexit.register
def _close_pools() -> None:
    for pool in vars(base.DatabaseWrapper)["_connection_pools"].values():
        pool.close(timeout=1)
