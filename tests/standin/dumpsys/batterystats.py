"""`dumpsys batterystats`: its options, and its history in the check-in form."""

from tests.standin.accounts import HISTORY_BASE_MS, accounts_of, wall_ms


def main(call):
    accounts = accounts_of(call.android)
    match call.args:
        case ["--enable" | "--disable" as verb, "full-history" | "no-auto-reset" as option]:
            accounts.switch(option, verb == "--enable")
            call.print(f"{verb[2:].title()}d: {option}")
        case ["-c"]:
            _history(call, accounts, 0)
            call.print(*(f"9,0,i,uid,{package.uid},{name}" for name, package in call.android.packages.items()))
        case ["-c", "--history-start", start]:
            call.print(f"NEXT: {_history(call, accounts, int(start)) + HISTORY_BASE_MS + 1}")
        case ["--history-start", _]:
            call.print(f"Battery History ({accounts.history_percent}% used, 25KB used of 256KB, 9 strings using 99):")
        case _:
            raise call.unknown()


def _history(call, accounts, start):
    with accounts.guard:
        accounts.log("", "Est", 0, "dump")
        accounts.committed = accounts.records[-1]
        records, pool = list(accounts.records), dict(accounts.pool)
    call.print("9,0,i,vers,36,214,STND,STND", *(f'9,hsp,{index},{uid},"{tag}"' for (uid, tag), index in pool.items()))
    last, flags, power = None, set(), None
    for ms, new_flags, new_power, event in records:
        if ms + HISTORY_BASE_MS < start:
            continue
        if last is None:
            call.print(f"9,h,{ms - records[0][0]}:TIME:{wall_ms(ms)}")
        items = [f"Bs={new_power[1]}", f"Bp={new_power[0]}"] * (new_power != power) + ["Sb=2"] * (last is None)
        items += [f"+{flag}" for flag in sorted(new_flags - flags)] + [f"-{flag}" for flag in sorted(flags - new_flags)]
        call.print(",".join([f"9,h,{ms - (last or ms)}", *items, *filter(None, [event])]))
        last, flags, power = ms, new_flags, new_power
    return records[-1][0]
