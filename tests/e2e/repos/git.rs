//! Submodules and moved files in a whole delivery. The workspace's own tests have the details.

use std::fs;

use tollgate_rig::Site;

use crate::delivery::Agent;
use crate::{assert_has, repository};

const COMMIT: [&str; 7] =
    ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "commit", "-qm", "More"];

/// It has issue 1.
async fn shop() -> (Site, Agent) {
    let site = repository().await;
    let agent = Agent::beside(&site);
    let repo = "[[repos]]\nname = \"shop\"\nforge = \"local\"\n";
    site.write("tollgate.toml", format!("{repo}{}repair_rounds = 0\n", agent.config()));
    site.run_with(&["request", "feat", "Export orders"], "accept").await.exits(0);
    (site, agent)
}

/// Commits a submodule `rates`, which only the folder `../rates` has.
async fn add_rates(site: &Site) {
    site.git(&["init", "-q", "../rates"]).await;
    site.write("../rates/vat", "20\n");
    site.git(&["-C", "../rates", "add", "."]).await;
    site.git(&[&["-C", "../rates"], &COMMIT[..]].concat()).await;
    site.git(&["-c", "protocol.file.allow=always", "submodule", "add", "../rates"]).await;
    site.git(&COMMIT).await;
    site.git(&["submodule", "deinit", "--force", "rates"]).await;
}

#[tokio::test]
async fn a_failed_check_names_the_submodule_that_is_missing_and_recheck_fetches_it() {
    let (site, agent) = shop().await;
    add_rates(&site).await;
    agent.does("checks", "! grep -qs 'For issue' src/export.rs || grep 20 rates/vat");
    let [rates, away] = ["rates", "away"].map(|name| site.folder().with_file_name(name));
    fs::rename(&rates, &away).unwrap();
    let ran = site.run_with(&["deliver", "1"], "approve\n").await.exits(3);
    assert_has(&ran.stdout, &["could not fetch \"rates\"", "git submodule update"]);

    fs::rename(away, rates).unwrap();
    site.run_with(&["resume"], "recheck\n").await.exits(0).shows("is ready for review");
    assert_eq!(agent.stages().matches("implement").count(), 1);
}

#[tokio::test]
async fn a_worktree_that_is_rebuilt_has_its_submodules() {
    let (site, agent) = shop().await;
    add_rates(&site).await;
    agent.does("implement", "cat rates/vat >>src/export.rs; echo CRITERIA_MET:all");
    site.run(&["deliver", "1"]).await.exits(3);
    fs::remove_dir_all(site.data().join("work")).unwrap();
    site.run_with(&["resume"], "approve\n").await.exits(0);
    assert!(site.git(&["show", "feat/issue/1:src/export.rs"]).await.ends_with("20\n"));
}

#[tokio::test]
async fn moved_files_count_once_and_their_lines_do_not_count() {
    let (site, agent) = shop().await;
    for name in ["a", "b", "c"] {
        site.write(format!("old/{name}.txt"), format!("{name}\n").repeat(200));
    }
    site.git(&["add", "old"]).await;
    site.git(&COMMIT).await;
    let files = ["a", "b", "c"].map(|name| format!("- `old/{name}.txt`\n- `new/{name}.txt`\n"));
    let plan = format!(
        "## Summary\nMove.\n## Files to change\n{}## Acceptance criteria\n- Moved",
        files.concat()
    );
    agent.does("plan", &format!("echo '{plan}' >.workspace/plan.md"));
    agent.does("implement", "mv old new; echo CRITERIA_MET:all");
    site.run_with(&["deliver", "1"], "approve\n").await.exits(0).shows("is ready for review");
    assert_eq!(site.events("delivery.cleared").await[0]["risks"], serde_json::json!([]));
}
