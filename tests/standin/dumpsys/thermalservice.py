"""`dumpsys thermalservice`."""


def main(call):
    skin = call.android.battery["temperature"] / 10
    call.print(
        "IsStatusOverride: false",
        f"Thermal Status: {call.android.thermal_status}",
        "Cached temperatures:",
        "\tTemperature{mValue=20.0, mType=3, mName=skin, mStatus=0}",
        "HAL Ready: true",
        "Current temperatures from HAL:",
        f"\tTemperature{{mValue={skin}, mType=3, mName=skin, mStatus=0}}",
    )
