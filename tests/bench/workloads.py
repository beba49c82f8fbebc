# SPDX-License-Identifier: GPL-2.0-only
"""The programs that the benchmark times and the tests check. `scale` multiplies their work."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = {**os.environ, "PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "0"}


def loop(folder, scale, *words):
    program = Path(folder).resolve() / "loop"
    if not program.exists():
        subprocess.run(["gcc", "-O2", "-g", "-pthread", HERE / "loop.c", "-o", program], check=True)
    return [str(program), str(int(300000 * scale)), *words]


def threads(folder, scale):
    return loop(folder, scale, "16")


def sqlite(_folder, scale):
    return ["sqlite3", ":memory:", f"""
        create table t(id integer primary key, name text, score real);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < {int(100000 * scale)})
            insert into t select i, printf('name-%d', i * 7919 % 100003), i % 97 from n;
        create index by_name on t(name);
        select count(distinct upper(name)), avg(score) from t where name like '%1%';"""]


def python(_folder, scale, check_circular=True):
    return ["/usr/bin/python3", "-c", f"""import json
rows = [{{"id": i, "name": f"row {{i}}", "tags": [str(i), "x"]}} for i in range({int(15000 * scale)})]
print(len(json.loads(json.dumps(rows, check_circular={check_circular}))))"""]


def compiler(_folder, scale):
    return ["g++", "-O0", "-S", *[str(HERE / "unit.cpp")] * max(1, int(scale))]


ALL = {"loop": loop, "sqlite3": sqlite, "python3": python, "g++": compiler, "16 threads": threads}
