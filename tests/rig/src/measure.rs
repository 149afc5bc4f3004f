//! What benchmarks read from Linux's `/proc`, and how they round it.

use std::fs;
use std::time::Duration;

/// A line of `/proc/PID/status`, such as `VmRSS` or its peak, `VmHWM`.
pub fn memory_mb(pid: u32, name: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() >> 10
}

/// User and system time, in the kernel's ticks of 10 ms.
pub fn cpu_time(pid: u32) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
    Duration::from_millis(
        fields.skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap() * 10).sum(),
    )
}

pub fn load_1m() -> f64 {
    fs::read_to_string("/proc/loadavg").unwrap().split(' ').next().unwrap().parse().unwrap()
}

pub fn percentile_ms(times: &mut [Duration], percent: usize) -> f64 {
    times.sort();
    round(times[(times.len() * percent / 100).min(times.len() - 1)].as_secs_f64() * 1e3)
}

pub fn round(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
