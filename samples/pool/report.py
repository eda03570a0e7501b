"""The report. Only the parent prints it, yet every worker imports its libraries."""

import jinja2
import libcst
from rich.console import Console
from rich.table import Table


def print_report(ranges, counts):
    table = Table("from", "to", "primes")
    for (start, end), count in zip(ranges, counts, strict=True):
        table.add_row(str(start), str(end), str(count))
    Console().print(table)
    line = jinja2.Template("PRIMES = {{ total }}").render(total=sum(counts))
    print(libcst.parse_module(line).code)
