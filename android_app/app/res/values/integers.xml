<?xml version="1.0" encoding="utf-8"?>
<resources>
    <!-- specialUse|location, as a number since the framework that we link against predates the first. -->
    <integer name="service_types">0x40000008</integer>
</resources>
