"""`cmd deviceidle`."""


def main(call):
    android = call.android
    match call.args:
        case ["whitelist"]:
            call.print("system,com.android.shell,2000")
            call.print(*(f"user,{name},{android.packages[name].uid}" for name in sorted(android.doze_exempt)))
        case ["whitelist", word] if word[0] in "+-" and word[1:] not in android.packages:
            call.print(f"Unknown package: {word[1:]}")
        case ["whitelist", word] if word[0] == "+":
            android.doze_exempt.add(word[1:])
            call.print(f"Added: {word[1:]}")
        case ["whitelist", word] if word[0] == "-":
            android.doze_exempt.discard(word[1:])
        case ["enabled", "deep" | "light" as depth]:
            call.print(int(android.doze_enabled[depth]))
        case ["enable" | "disable" as verb, "deep" | "light" as depth]:
            android.doze_enabled[depth] = verb == "enable"
        case _:
            raise call.unknown()
