//! `export` and `import`.

use std::fs;

use rustix::process::Signal;
use tollgate_events::FORMAT;
use tollgate_fakes::eventually;
use tollgate_fakes::slack::{APPROVER, BYSTANDER, CHANNEL, REQUESTER};
use tollgate_rig::Site;

use crate::crowd::{self, Crowd};
use crate::{assert_has, repository, store, usual};

/// An installation with one finished request, and its export.
async fn exported() -> (Site, String) {
    let site = repository().await;
    site.run_with(&["request", "feat", "Export 주문 as CSV"], "accept\n").await.exits(0);
    let export = site.export().await;
    (site, export)
}

#[tokio::test]
async fn an_export_made_under_load_imports_cleanly() {
    let world = crowd::world().await;
    let (site, crowd) = (&world.site, Crowd::gather(&world).await);
    let backups = async {
        let mut exports = Vec::new();
        for _ in 0..3 {
            let before = crowd.acknowledged.get();
            eventually("progress", || (crowd.acknowledged.get() > before + 8).then_some(())).await;
            exports.push(site.export().await);
            site.verify().await;
        }
        crowd.is_closing.set(true);
        exports
    };
    let (exports, ()) = tokio::join!(backups, crowd.run());
    crowd.assert_all_done_once().await;
    let whole = site.export().await;
    for (number, export) in exports.iter().enumerate() {
        let (records, _) = export.trim_end().rsplit_once('\n').unwrap();
        assert!(whole.starts_with(records), "an export is the log up to one moment");
        let data = format!("copy-{number}");
        site.write("export.jsonl", export);
        site.run(&["import", "export.jsonl", "--data", &data]).await.exits(0);
        site.run(&["verify", "--data", &data]).await.exits(0);
    }
}

#[tokio::test]
async fn a_round_trip_changes_nothing_and_the_workflows_finish() {
    let mut world = usual().await;
    world.accept(APPROVER, &world.draft_for(APPROVER).await).await;
    let (waiting, creating) = (world.draft_for(REQUESTER).await, world.draft_for(BYSTANDER).await);
    world.site.rests().await;
    let create = world.github.on("POST /issues").act_then_hold();
    world.slack.click(BYSTANDER, &creating, "accept").await;
    create.arrived().await;
    world.stop_by(Signal::KILL).await;

    let site = &world.site;
    let before = (site.export().await, site.workflows().await, site.replays().await);
    site.restore(&before.0).await.exits(0).shows("Workflows: 3.");
    assert_eq!((site.export().await, site.workflows().await, site.replays().await), before);
    site.verify().await;

    world.serve().await;
    let second = world.slack.command(REQUESTER, CHANNEL, "/fix", "Another").await;
    assert_has(&second.to_string(), &["There is already"]);
    world.created(&creating).await;
    world.accept(REQUESTER, &waiting).await;
    world.quiet().await;
    assert_eq!(world.repo.created().len(), 3);
}

#[tokio::test]
async fn a_bad_export_is_refused_with_the_cause_and_nothing_is_kept() {
    let (site, export) = exported().await;
    let changed = |change: fn(&mut Vec<&str>)| {
        let mut lines = export.lines().collect();
        change(&mut lines);
        lines.join("\n")
    };
    let mid_line = export.rfind("\"events\"").unwrap();
    let cases = [
        (String::new(), "it is empty"),
        ("Dear reader\n".into(), "not the start of a Tollgate export"),
        ("{\"name\":\"shop\"}\n".into(), "not the start of a Tollgate export"),
        (changed(|lines| lines.truncate(lines.len() - 1)), "cut short"),
        (export[..mid_line].into(), "cut short"),
        (changed(|lines| _ = lines.remove(0)), "not the start of a Tollgate export"),
        (changed(|lines| _ = lines.remove(lines.len() - 2)), "records, but"),
        (changed(|lines| lines.swap(2, 3)), "line 3: the record does not follow"),
        (changed(|lines| lines[2] = lines[1]), "line 3: "),
        (export.replace("as CSV", "as PDF"), "has been changed"),
        (export.replace("run.completed", "run.finished"), "run.finished version 2"),
        (export.replacen("\"seq\"", "\"step\"", 1), "line 2: unknown field `step`"),
        (export.replace(&format!("_export\":{FORMAT}"), "_export\":999"), "format 999"),
        (export.repeat(2), "after the export's last line"),
    ];
    let binary = (b"\x1f\x8b\x08\xff\n".to_vec(), "not the start of a Tollgate export");
    for (bad, cause) in
        cases.map(|(bad, cause)| (bad.into_bytes(), cause)).into_iter().chain([binary])
    {
        site.restore(bad).await.exits(1).says("Nothing was imported from export.jsonl").says(cause);
        assert_eq!(fs::read_dir(site.data()).unwrap().count(), 0, "{cause}");
    }
    site.run(&["import", "nowhere.jsonl"]).await.exits(1).says("nowhere.jsonl cannot be read");
    site.write("export.jsonl", &export);
    site.run(&["import", "export.jsonl"]).await.exits(0);
}

#[tokio::test]
async fn an_export_reads_the_same_however_it_was_saved() {
    let (site, export) = exported().await;
    let windows = format!("\u{feff}{}\r\n", export.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    let (bare, escaped) = (export.trim_end().into(), export.replace('주', "\\uc8fc").into());
    let saved: [Vec<u8>; _] =
        [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), bare, escaped];
    for bytes in saved {
        site.restore(bytes).await.exits(0);
        assert_eq!(site.export().await, export);
    }
}

#[tokio::test]
async fn an_export_may_be_changed_on_purpose() {
    let (site, export) = exported().await;
    let (without_checksum, _) = export.rsplit_once(",\"sha256\"").unwrap();
    assert_eq!(store::restored_at(&site), None);
    site.restore(without_checksum.replace("as CSV", "as PDF") + "}").await.exits(0);
    assert!(store::restored_at(&site).is_some());
    site.run(&["list"]).await.exits(0).shows("as PDF");
}

#[tokio::test]
async fn import_refuses_a_folder_that_is_used_or_served() {
    let (site, export) = exported().await;
    site.write("export.jsonl", &export);
    site.run(&["import", "export.jsonl"]).await.exits(1).says("already holds workflows");
    assert_eq!(site.export().await, export);

    let world = usual().await;
    world.site.write("export.jsonl", &export);
    world.site.run(&["import", "export.jsonl"]).await.exits(1).says("is in use");
    world.draft_for(REQUESTER).await;
    assert_eq!(world.site.workflows().await.len(), 1);
}

#[tokio::test]
async fn import_leaves_other_peoples_files_alone() {
    let (site, export) = exported().await;
    site.write("export.jsonl", export);
    for (path, code) in [("one/log/app.log", 1), ("two/notes/mine.txt", 0)] {
        site.write(path, "Mine");
        let ran = site.run(&["import", "export.jsonl", "--data", &path[..3]]).await.exits(code);
        assert!(site.folder().join(path).exists() && ran.stderr.contains(path) == (code == 1));
    }
}

#[tokio::test]
async fn a_folder_without_a_log_is_no_empty_backup() {
    let site = repository().await;
    for command in ["export", "verify"] {
        assert_eq!(site.run(&[command, "--data", "typo"]).await.exits(1).says("no log").stdout, "");
    }
    assert!(!site.folder().join("typo").exists());
    site.run(&["list", "--data", "typo"]).await.exits(0);
    site.run(&["export", "--data", "typo"]).await.says("this export is empty");
}
