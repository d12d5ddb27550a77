"""`dumpsys activity`: the resumed activity, and the owners of isolated processes."""

from tests.standin.accounts import accounts_of


def main(call):
    accounts = accounts_of(call.android)
    if call.args == ["activities"]:
        if accounts.top and call.android.screen_on:
            call.print(f"    topResumedActivity=ActivityRecord{{1a2b u0 {accounts.top.name}/.Main t7}}")
    elif call.args in (["lru"], ["processes"]):
        for uid, owner in accounts.isolated.items():
            call.print(f"  #1: fg  BTOP --- 77:org.webview:sandboxed_process0/u0a{owner - 10_000}i{uid - 99_000}")
    else:
        raise call.unknown()
