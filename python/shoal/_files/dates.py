"""Dates and times in text, to the nanosecond."""

import re

import numpy as np

from shoal._files.support import blamed_on, shortened
from shoal._files.tables import MISSING, Table, Values

_YEAR_FIRST = r"\d{4}[-/]\d\d[-/]\d\d"  # GDAL writes slashes into shapefiles
_LAST_MICROSECOND = 2**63 // 1000 - 1  # that 64 bits hold in nanoseconds


def parse_dates(table: Table, column: int) -> Values | None:
    """In UTC, with NaT for what is missing. None unless the first value begins with a date."""
    database, text = table.column_as_sql(column)
    is_given = f"lower({text}) NOT IN {(*MISSING, 'nat')}"
    with blamed_on(f"cannot read {table.path}"):
        first = database.execute(f"SELECT {text} FROM cells WHERE {is_given} LIMIT 1").fetchone()
    if not first or not re.match(_YEAR_FIRST, first[0]):
        return None
    database.execute("SET TimeZone = 'UTC'")  # for those that name none
    query = (
        f"SELECT {is_given} AS given, if(regexp_matches({text}, '^{_YEAR_FIRST}'), "
        f"epoch_us(try_cast({text} AS TIMESTAMPTZ)), NULL) AS micro, "
        f"rpad(regexp_extract({text}, '\\.\\d{{6}}(\\d+)', 1), 3, '0')::SMALLINT AS nano FROM cells"
    )
    with blamed_on(f"cannot read {table.path}"):
        found = database.execute(query).fetchnumpy()
    is_missing, nano = np.ma.getmaskarray(found["micro"]), np.asarray(found["nano"])
    if (bad := is_missing & np.asarray(found["given"])).any():
        row = int(bad.argmax())
        ((cell,),) = database.execute(f"SELECT {text} FROM cells LIMIT 1 OFFSET {row}").fetchall()
        table.refuse(row, column, f"{shortened(cell)!r} is not a date such as 2020-05-01 14:30")
    ticks, unit = np.ma.filled(found["micro"], 0), "us"
    if nano.any():
        if (far := abs(ticks) > _LAST_MICROSECOND).any():
            table.refuse(int(far.argmax()), column, "nanoseconds reach only from 1678 to 2262")
        ticks, unit = ticks * 1000 + nano, "ns"
    dates: Values = ticks.astype(f"datetime64[{unit}]")
    dates[is_missing] = "NaT"
    return dates
