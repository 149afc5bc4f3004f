//! `backup` and `restore` carry all that cannot be made again.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use rustix::process::Signal;
use tollgate_fakes::eventually;
use tollgate_fakes::github::Seed;
use tollgate_fakes::slack::{APPROVER, CHANNEL};
use tollgate_rig::{Setup, Site};

use crate::crowd::{self, Crowd};
use crate::delivery::equip;
use crate::{assert_has, repository, store, unserved};

async fn restore_in_place(site: &Site) {
    fs::remove_dir_all(site.data()).unwrap();
    site.run(&["restore", "backup"]).await.exits(0);
}

#[tokio::test]
async fn every_key_the_local_forge_pictures_and_saved_work_come_back() {
    let site = repository().await;
    for title in ["First", "Second"] {
        site.run_with(&["request", "feat", title], "accept").await.exits(0);
    }
    let data = site.data();
    let repo = fs::read_dir(data.join("repos")).unwrap().next().unwrap().unwrap().path();
    let (issue, elsewhere) = (repo.join("issues/2.md"), site.folder().join("kept-elsewhere.md"));
    fs::rename(&issue, &elsewhere).and_then(|()| symlink(&elsewhere, &issue)).unwrap();
    let files = ["pictures/0a1b", "work/saved/run.patch", "work/saved/run.left-out/a/big.bin"];
    files.iter().chain(&["work/clones/shop/HEAD"]).for_each(|it| site.write(data.join(it), it));
    symlink("/nowhere", data.join("work/saved/run.left-out/link")).unwrap();
    let before = store::edit(&site, |pairs| {
        pairs.extend([(b"k-cursor".into(), b"\x011".into()), (b"q-item".into(), b"\x012".into())]);
        pairs.clone()
    });
    let (issues, changed) = (site.local_issues(), issue.metadata().unwrap().modified().unwrap());

    site.run(&["backup", "backup"]).await.exits(0).shows("Files: 6.");
    assert_eq!(site.folder().join("backup").metadata().unwrap().permissions().mode() & 0o077, 0);
    fs::remove_file(elsewhere).unwrap();
    restore_in_place(&site).await;

    assert_eq!(site.local_issues(), issues);
    assert_eq!(
        changed.duration_since(issue.metadata().unwrap().modified().unwrap()).unwrap().as_secs(),
        0
    );
    files.iter().for_each(|it| assert_eq!(fs::read_to_string(data.join(it)).unwrap(), *it));
    assert_eq!(
        data.join("work/saved/run.left-out/link").read_link().unwrap(),
        Path::new("/nowhere")
    );
    assert!(!data.join("work/clones").exists());
    let after = store::edit(&site, |pairs| pairs.clone());
    assert!(before.iter().all(|(key, value)| key == b"mstamp" || after[key] == *value));
    assert_eq!(after.len(), before.len() + 1);
    assert!(store::restored_at(&site).is_some());
    site.run_with(&["request", "feat", "Third"], "accept").await.exits(0).shows("#3");
}

#[tokio::test]
async fn a_backup_made_under_load_is_the_log_up_to_one_moment() {
    let world = crowd::world().await;
    let (site, crowd) = (&world.site, Crowd::gather(&world).await);
    let backups = async {
        for name in ["one", "two"] {
            let before = crowd.acknowledged.get();
            eventually("progress", || (crowd.acknowledged.get() > before + 8).then_some(())).await;
            site.run(&["backup", name]).await.exits(0);
        }
        crowd.is_closing.set(true);
    };
    tokio::join!(backups, crowd.run());
    crowd.assert_all_done_once().await;
    let whole = site.export().await;
    for name in ["one", "two"] {
        let data = format!("from-{name}");
        assert_eq!(site.run(&["restore", name, "--data", &data]).await.exits(0).stderr, "");
        site.run(&["verify", "--data", &data]).await.exits(0);
        let export = site.run(&["export", "--data", &data]).await.exits(0).stdout;
        let (records, _) = export.trim_end().rsplit_once('\n').unwrap();
        assert!(records.lines().count() > 8 && whole.starts_with(records));
    }
}

#[tokio::test]
async fn an_agents_unpushed_work_goes_on_from_another_path_without_its_build_output() {
    let mut world = unserved(Setup::default()).await;
    world.repo.seed(Seed::new("Export orders", "Finance wants the invoices as CSV."));
    let agent = equip(&world).await;
    // The first attempt fails the checks and so is committed. The repair is held with more changes.
    let work = "echo built/ >.gitignore; mkdir built; echo junk >built/out; echo 'echo hi' >run.sh
        chmod +x run.sh; ln -s run.sh link; echo BROKEN >>src/export.rs; echo CRITERIA_MET:all";
    agent.does("implement", work);
    agent.hold("repair");
    world.serve().await;
    world.slack.command(APPROVER, CHANNEL, "/deliver", "1").await;
    world.slack.click(APPROVER, &world.slack.wait_card("approve").await, "approve").await;
    agent.held("repair").await;
    let runs = world.site.data().join("work/runs");
    let run = fs::read_dir(&runs).unwrap().next().unwrap().unwrap().file_name();
    world.site.write(runs.join(&run).join("tree/notes/new.txt"), "Not committed\n");
    world.site.run(&["backup", "backup"]).await.exits(0);
    world.stop_by(Signal::KILL).await;
    agent.release("repair");

    fs::remove_dir_all(world.site.data()).unwrap();
    let state = world.site.folder().with_file_name("elsewhere");
    world.site.set_env("XDG_STATE_HOME", state.to_str().unwrap());
    world.site.run(&["restore", "backup"]).await.exits(0).shows("elsewhere");
    let tree = state.join("tollgate/work/runs").join(run).join("tree");
    assert!(tree.join(".workspace/plan.md").exists() && !tree.join("built").exists());
    let status = world.site.git(&["-C", tree.to_str().unwrap(), "status", "--porcelain"]).await;
    assert_eq!(status, " M src/export.rs\n?? notes/\n");

    world.serve().await;
    world.message("to be reviewed and merged").await;
    assert_eq!(world.forge.pulls().len(), 1);
    let remote = async |command: &[&str]| {
        world.site.git(&[&["--git-dir", "../remote.git"], command].concat()).await
    };
    let source = remote(&["show", "feat/issue/1:src/export.rs"]).await;
    assert_has(&source, &["Begun before the wait", "// Repaired"]);
    let files = remote(&["ls-tree", "-r", "--format=%(objectmode) %(path)", "feat/issue/1"]).await;
    assert_has(&files, &["100755 run.sh", "120000 link", "100644 notes/new.txt"]);
}

#[tokio::test]
async fn a_mirror_that_is_newer_than_the_backup_gives_the_log() {
    let site = repository().await;
    site.write("tollgate.toml", "[storage]\nmirror_dir = \"../other-disk\"");
    site.run_with(&["request", "feat", "Before"], "accept").await.exits(0);
    site.run(&["backup", "backup"]).await.exits(0);
    site.run_with(&["request", "feat", "After"], "accept").await.exits(0);
    let export = site.export().await;

    // While the first data folder is there, the mirror is its own.
    site.run(&["restore", "backup", "--data", "beside"]).await.exits(0).shows("Workflows: 1.");
    for _ in 0..2 {
        fs::remove_dir_all(site.data()).unwrap();
        let restored =
            site.run(&["restore", "backup"]).await.exits(0).says("newer than the backup");
        assert!(!restored.stderr.contains("another history"), "{}", restored.stderr);
        assert_eq!((&site.export().await, site.local_issues().len()), (&export, 1));
        site.verify().await;
    }
}
