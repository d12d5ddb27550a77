"""Small workloads for stress runs."""

from tests.traces.make import MS, S, trace_of


def exchange(wait_ns=0, connect=False, resource="tcp/c1"):
    """One sequence: 200 bytes out and 1,000 back."""
    rows = [
        {"t_ns": 0, "kind": "net_connect"},
        {"t_ns": 0, "kind": "net_send", "amount": 200},
        {"t_ns": wait_ns, "kind": "net_recv", "amount": 1000},
        {"t_ns": wait_ns, "kind": "net_close"},
    ]
    return trace_of([{**row, "resource": resource} for row in (rows if connect else rows[1:3])], duration_ns=S)


def burst(ns=MS):
    return trace_of([{"t_ns": 0, "dur_ns": ns, "kind": "cpu", "amount": ns}], duration_ns=S)
