"""`dumpsys storaged --force`: closes a record of what each package stored since the last."""

import time

from tests.standin.accounts import accounts_of


def main(call):
    accounts = accounts_of(call.android)
    if "--force" not in call.args:
        return
    records = accounts.storage_records
    stored = {"root": [0, 4096], **{name: accounts.stored.pop(name) for name in list(accounts.stored)}}
    records.append((max(int(time.time()), records[-1][0] + 1 if records else 0), stored))
    for end, used in records[-8:]:
        call.print(f",{end}", *(f"{name} 0 0 0 0 0 0 {read} {written}" for name, (read, written) in used.items()))
