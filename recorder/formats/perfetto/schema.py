"""The few of Perfetto's protobuf fields that are read here.

Perfetto's own classes lack Android's network packets and atoms, and would decode every event that is not needed.
"""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is number:name:type. A star marks a repeated field, and a bar one of a set of alternatives.
MESSAGES = {
    "Trace": "1:packet:*TracePacket",
    "TracePacket": """
        8:timestamp:int64 10:trusted_packet_sequence_id:uint32 12:interned_data:InternedData 13:sequence_flags:uint32
        1:ftrace_events:|FtraceEventBundle 2:process_tree:|ProcessTree 6:clock_snapshot:|ClockSnapshot
        7:sys_stats:|SysStats 33:trace_config:|TraceConfig 34:ftrace_stats:|FtraceStats 35:trace_stats:|TraceStats
        38:battery:|BatteryCounters 40:power_rails:|PowerRails 45:system_info:|SystemInfo
        47:packages_list:|PackagesList 50:compressed_packets:|bytes 133:zstd_compressed_packets:|bytes
        67:cpu_info:|CpuInfo 69:service_event:|ServiceEvent 76:frame_timeline_event:|FrameTimelineEvent
        84:statsd_atom:|StatsdAtom 88:network_packet:|NetworkPacket 92:network_packet_bundle:|NetworkBundle""",
    "FtraceEventBundle": """
        1:cpu:uint32 2:event:*FtraceEvent 3:lost_events:bool 4:compact_sched:CompactSched 5:ftrace_clock:int32
        6:ftrace_timestamp:int64 7:boot_timestamp:int64""",
    "CompactSched": """
        5:intern_table:*bytes 1:switch_timestamp:*int64 2:switch_prev_state:*int64 3:switch_next_pid:*int32
        6:switch_next_comm_index:*uint32 7:waking_timestamp:*int64 8:waking_pid:*int32""",
    "FtraceEvent": """
        1:timestamp:int64 2:pid:int32 3:print:|Print 4:sched_switch:|SchedSwitch 11:cpu_frequency:|CpuFrequency
        17:sched_wakeup:|SchedWaking 20:sched_waking:|SchedWaking 235:task_newtask:|NewTask 236:task_rename:|Rename
        41:ext4_da_write_begin:|WriteBegin 42:ext4_da_write_end:|WriteEnd 219:ext4_write_begin:|WriteBegin
        230:ext4_write_end:|WriteEnd 271:f2fs_write_begin:|WriteBegin 273:f2fs_write_end:|WriteEnd
        43:ext4_sync_file_enter:|Inode 44:ext4_sync_file_exit:|Inode 255:f2fs_sync_file_enter:|Inode
        256:f2fs_sync_file_exit:|Inode""",
    "Print": "2:buf:bytes",
    "SchedSwitch": "4:prev_state:int64 5:next_comm:bytes 6:next_pid:int32",
    "SchedWaking": "2:pid:int32",
    "CpuFrequency": "1:state:uint32 2:cpu_id:uint32",
    "NewTask": "1:pid:int32 2:comm:bytes 3:clone_flags:uint64",
    "Rename": "1:pid:int32 3:newcomm:bytes",
    "WriteBegin": "1:dev:int64 2:ino:int64 3:pos:int64 4:len:uint32",
    "WriteEnd": "1:dev:int64 2:ino:int64 3:pos:int64 5:copied:int32",
    "Inode": "1:dev:int64 2:ino:int64",
    "ProcessTree": "1:processes:*Process 2:threads:*Thread 3:collection_end_timestamp:int64",
    "Process": "1:pid:int32 2:ppid:int32 3:cmdline:*bytes 4:threads_deprecated:*Thread 5:uid:int32",
    "Thread": "1:tid:int32 2:name:bytes 3:tgid:int32",
    "PackagesList": "1:packages:*Package",
    "Package": "1:name:bytes 2:uid:int64",
    "ClockSnapshot": "1:clocks:*ClockReading",
    "ClockReading": "1:clock_id:uint32 2:timestamp:int64",
    "SysStats": "11:cpufreq_khz:*uint32",
    "CpuInfo": "1:cpus:*Cpu",
    "Cpu": "2:frequencies:*uint32 3:capacity:uint32",
    "SystemInfo": "2:android_build_fingerprint:bytes 5:android_sdk_version:uint64 7:timezone_off_mins:int32",
    "ServiceEvent": "2:tracing_started:bool 5:tracing_disabled:bool",
    "TraceConfig": "2:data_sources:*DataSource",
    "DataSource": "1:config:DataSourceConfig",
    "DataSourceConfig": "1:name:bytes 100:ftrace_config:FtraceConfig",
    "FtraceConfig": "1:ftrace_events:*bytes",
    "FtraceStats": "6:unknown_ftrace_events:*bytes 7:failed_ftrace_events:*bytes",
    "TraceStats": "1:buffer_stats:*BufferStats",
    "BufferStats": "3:chunks_overwritten:uint64 18:chunks_discarded:uint64",
    "BatteryCounters": "1:charge_counter_uah:int64 2:capacity_percent:float 3:current_ua:int64 7:voltage_uv:int64",
    "PowerRails": "1:rail_descriptor:*Rail 2:energy_data:*RailEnergy",
    "Rail": "1:index:uint32 2:rail_name:bytes 3:subsys_name:bytes",
    "RailEnergy": "1:index:uint32 2:timestamp_ms:int64 3:energy:int64",
    "FrameTimelineEvent": "4:actual_surface_frame_start:SurfaceFrame",
    "SurfaceFrame": "2:token:int64 4:pid:int32",
    "InternedData": "30:packet_context:*NetworkContext",
    "NetworkContext": "1:iid:uint64 2:ctx:NetworkPacket",
    "NetworkPacket": """
        1:direction:int32 2:network_interface:bytes 3:length:uint32 4:uid:uint32 6:ip_proto:uint32 7:tcp_flags:uint32
        8:local_port:uint32 9:remote_port:uint32""",
    "NetworkBundle": """
        1:iid:uint64 2:ctx:NetworkPacket 3:packet_timestamps:*int64 4:packet_lengths:*uint32 5:total_packets:uint32
        6:total_duration:int64 7:total_length:int64""",
    "StatsdAtom": "1:atom:*Atom 2:timestamp_nanos:*int64",
    "Atom": """
        2:ble_scan:|Switched 5:sensor:|SensorState 6:location:|Switched 8:job:|JobState 9:brightness:|Level
        10:wakelock:|WakeLockState 29:screen:|Level 35:alarm:|Alarm 42:foreground:|ActivityState""",
    "Attribution": "1:uid:int32",
    "Switched": "1:attribution_node:*Attribution 2:state:int32",
    "SensorState": "1:attribution_node:*Attribution 2:sensor_id:int32 3:state:int32",
    "JobState": "1:attribution_node:*Attribution 2:job_name:bytes 3:state:int32",
    "WakeLockState": "1:attribution_node:*Attribution 2:type:int32 3:tag:bytes 4:state:int32",
    "Level": "1:level:int32",
    "Alarm": "1:attribution_node:*Attribution 2:tag:bytes",
    "ActivityState": "1:uid:int32 2:pkg_name:bytes 3:class_name:bytes 4:state:int32",
}


@cache
def trace_class() -> Any:
    """The message class of a trace. Of each message's alternatives, `WhichOneof("which")` names the one present."""
    file = descriptor_pb2.FileDescriptorProto(name="tracemix_perfetto.proto")
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        if "|" in fields:
            message.oneof_decl.add(name="which")
        for number, field_name, marked in (text.split(":") for text in fields.split()):
            field = message.field.add(name=field_name, number=int(number))
            field.label = field.LABEL_REPEATED if "*" in marked else field.LABEL_OPTIONAL
            if "|" in marked:
                field.oneof_index = 0
            if (kind := marked.lstrip("*|")) in MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Trace"))


def text(value: bytes) -> str:
    return value.decode(errors="replace")
