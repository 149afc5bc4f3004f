//! The limits on disk, processes and memory. Each command here is small and ends by itself.

use std::fs;

use tollgate_fakes::eventually;
use tollgate_rig::Site;

use super::{configure, processes, pulls, pushed, scripted, shop};
use crate::full_disk::Disk;

async fn delivers(site: &Site) -> tollgate_rig::Ran {
    site.run_with(&["deliver", "1"], "approve\n").await
}

async fn kilobytes_of_work(site: &Site) -> u64 {
    let work = site.data().join("work").display().to_string();
    let said = site.start_program("du", &["-sk", &work]).finish().await.exits(0).stdout;
    said.split_whitespace().next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn the_disk_limit_covers_every_place_together_and_the_space_comes_back() {
    let fill = "for place in . .workspace ~ /tmp; do head -c 3M /dev/zero >$place/big; done";
    // One is stopped though it ignores TERM, and the other has ended before it is measured.
    for script in [format!("trap '' TERM; {fill}; sleep 600"), fill.into()] {
        let site = shop(&[], &format!("sandbox.disk_mb = 10\n{}", scripted(&script))).await;
        delivers(&site).await.exits(1).shows("disk limit of 10 MB");
        assert!(processes(&site).is_empty() && kilobytes_of_work(&site).await < 2_000);

        configure(&site, &scripted(""));
        site.run(&["retry", &site.latest_id().await]).await.exits(0);
        assert_eq!(pushed(&site, "README.md").await, "A shop.\n");
    }
}

#[tokio::test]
async fn a_check_that_writes_too_much_fails_like_any_other() {
    let checks = "checks = ['test ! -e greeting.txt || head -c 12M /dev/zero >big', 'true']";
    let config = format!("sandbox.disk_mb = 10\n{checks}\n[delivery]\nrepair_rounds = 0\n");
    let site = shop(&[], &(config + &scripted(""))).await;
    delivers(&site).await.exits(3).shows("disk limit of 10 MB");
}

/// With its data folder on a disk of 80 MB.
async fn on_a_small_disk(script: &str) -> (Site, Disk) {
    let settings = "[storage]\nmin_free_mb = 48\n[runtime]\nretry_delay = '20ms'";
    let site = shop(&[], &format!("{settings}\n{}", scripted(script))).await;
    let (data, before) = (site.data(), site.folder().with_file_name("before"));
    fs::rename(&data, &before).unwrap();
    let disk = Disk::mount(data.clone());
    let (from, to) = (format!("{}/.", before.display()), data.display().to_string());
    site.start_program("cp", &["-a", &from, &to]).finish().await.exits(0);
    (site, disk)
}

#[tokio::test]
async fn it_is_stopped_before_the_disk_is_full_even_if_it_has_deleted_its_file() {
    let write = "for _ in $(seq 50); do head -c 1M /dev/zero >&3; sleep 0.02; done; sleep 600";
    for hide in ["", "rm big;"] {
        let (site, _disk) = on_a_small_disk(&format!("exec 3>big; {hide} {write}")).await;
        delivers(&site).await.exits(1).shows("stopped before it filled");
        assert!(kilobytes_of_work(&site).await < 2_000);
        site.run_with(&["request", "fix", "Refunds are missing"], "accept\n").await.exits(0);
    }
}

#[tokio::test]
async fn on_a_disk_that_something_else_fills_it_keeps_its_files_and_goes_on_later() {
    let (site, disk) = on_a_small_disk("[ -e begun ] || { touch begun; sleep 600; }").await;
    let _serving = site.serve().await;
    let mut delivering = site.start(&["deliver", "1"]);
    delivering.type_in("approve\n").await;
    delivering.prints("implementing").await;
    let begun = site.data().join("work/runs").join(site.latest_id().await).join("tree/begun");
    eventually("the agent to begin", || begun.exists().then_some(())).await;

    disk.leave(2 << 20);
    eventually("the agent to be stopped", || processes(&site).is_empty().then_some(())).await;
    disk.make_room();
    eventually("the pull request", || pulls(&site).pop()).await;
}

#[tokio::test]
async fn it_is_stopped_at_its_limit_of_processes_or_of_threads() {
    let threads = "import threading, time\n\
        for _ in range(90): threading.Thread(target=time.sleep, args=[600]).start()";
    let children = "for _ in $(seq 30); do sleep 600 & done; wait";
    for script in [children.into(), format!("python3 -c \"{threads}\"")] {
        let site = shop(&[], &format!("sandbox.processes = 20\n{}", scripted(&script))).await;
        delivers(&site).await.exits(1).shows("limit of 20 processes or 80 threads");
        assert!(processes(&site).is_empty());
    }
}

#[tokio::test]
async fn memory_that_children_share_counts_once_until_they_write_to_it() {
    for (then, code) in [("pass", 0), ("heap[::4096] = bytes(len(heap) // 4096)", 1)] {
        let program = format!(
            "import os, time\nheap = bytearray(b'x') * (50 << 20)\nfor _ in range(5):\n  \
             if not os.fork(): {then}; time.sleep(3); os._exit(0)\nfor _ in range(5): os.wait()"
        );
        let script = format!("python3 -c \"{program}\"");
        let site = shop(&[], &format!("sandbox.memory_mb = 200\n{}", scripted(&script))).await;
        let ran = delivers(&site).await.exits(code);
        assert_eq!(ran.stdout.contains("memory limit of 200 MB"), code == 1);
    }
}
