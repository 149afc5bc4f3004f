//! A team's rules for branches, commits and pull requests, from the config to the forge.

use serde_json::json;
use tollgate_fakes::eventually;
use tollgate_fakes::github::Seed;
use tollgate_rig::{Kind, Setup, World};

use crate::BINARY;
use crate::delivery::{Agent, equip};

const WORKS: &str = "echo \"// $TOLLGATE_STAGE\" >>src/export.rs; echo CRITERIA_MET:all";

async fn team(forge: Kind, settings: &str) -> (World, Agent) {
    let world = World::on(forge, BINARY, Setup::default()).await;
    world.slack.set_usergroup("S0LEADS", &[]);
    let agent = equip(&world).await;
    world.reconfigure("checks = [", &format!("{settings}\nchecks = ["));
    (world, agent)
}

async fn messages(world: &World, branch: &str) -> Vec<String> {
    let range = format!("develop..{branch}");
    let log = ["--git-dir", "../remote.git", "log", "--reverse", "-z", "--format=%B", &range];
    world.site.git(&log).await.split_terminator('\0').map(|it| it.trim().to_owned()).collect()
}

#[tokio::test]
async fn a_delivery_follows_the_config_on_each_forge_and_reports_a_missing_reviewer() {
    for forge in Kind::BOTH {
        let settings = "branch = \"work/{{ type }}-{{ number }}\"\n\
                        commits = { name = \"Shop Bot\", email = \"bot@acme.test\", sign_off = true }\n\
                        pulls = { labels = [\"bot\"], reviewers = [\"nobody\", \"@writer\"] }";
        let (world, _agent) = team(forge, settings).await;
        world.forge.writer().open("Totals are off.", "By one.", &["kind/bug"]);
        let ran = world.site.run_with(&["deliver", "1"], "approve").await.exits(0);
        ran.shows("was not asked for a review. There is no such account.");

        let [pull] = world.forge.pulls().try_into().unwrap();
        assert_eq!((&*pull.branch, &*pull.title), ("work/fix-1", "fix: totals are off"));
        assert_eq!([pull.labels, pull.reviewers], [["bot"], ["writer"]]);
        let message = "fix: totals are off\n\nRefs #1\n\nSigned-off-by: Shop Bot <bot@acme.test>";
        assert_eq!(messages(&world, "work/fix-1").await, [message]);
        assert_eq!(world.forge.violations(), [""; 0]);
    }
}

#[tokio::test]
async fn a_team_is_asked_although_another_name_is_refused() {
    let (world, _agent) =
        team(Kind::GitHub, "pulls.reviewers = [\"left\", \"@acme/payments\"]").await;
    world.repo.set_access("left", "none").set_access("acme/payments", "write");
    world.repo.seed(Seed::new("Totals are off", "By one.").of_type("Bug"));
    let ran = world.site.run_with(&["deliver", "1"], "approve").await.exits(0);
    ran.shows("only be requested from collaborators");
    let [pull] = world.forge.pulls().try_into().unwrap();
    assert_eq!((&*pull.branch, pull.reviewers), ("fix/issue/1", vec!["acme/payments".to_owned()]));
}

#[tokio::test]
async fn a_proposal_is_used_once_and_a_bad_one_is_refused_aloud() {
    let (mut world, agent) = team(Kind::GitHub, "").await;
    world.repo.seed(Seed::new("Export orders", "As CSV."));
    let proposes = "printf 'Write orders as CSV\\r\\nSheets read it.\\r\\n' >.workspace/commit.txt\n\
                    echo 'Export orders [skip ci]' >.workspace/title.txt";
    agent.does("implement", &format!("{WORKS}\n{proposes}"));
    agent.does("repair", WORKS);
    let ran = world.site.run_with(&["deliver", "1"], "approve").await.exits(0);
    ran.shows("It would skip CI.");
    assert!(agent.prompt("implement").contains("The latest subjects on the base branch"));

    let [pull] = world.forge.pulls().try_into().unwrap();
    world.serve().await;
    world.forge.writer();
    world.forge.request_changes(pull.number, "writer", "Add a header.");
    eventually("a second commit", || {
        (world.forge.pull(pull.number).head != pull.head).then_some(())
    })
    .await;
    assert_eq!(pull.title, "Write orders as CSV");
    let wanted = [
        "Write orders as CSV\n\nSheets read it.\n\nRefs #1",
        "fix: update export.rs after review\n\nRefs #1",
    ];
    assert_eq!(messages(&world, &pull.branch).await, wanted);
}

#[tokio::test]
async fn a_setting_that_cannot_work_is_refused_with_its_line() {
    let (world, _agent) = team(Kind::GitLab, "# Here").await;
    for (setting, words) in [
        ("branch = \"{{ title }}\"", "It can use `type`, `number` and `slug`"),
        ("branch = \"my work/{{ number }}\"", "no name for a branch"),
        ("commits.email = \"bot\"", "expected an email address"),
        ("commits.name = \"Bot <bot@acme.test>\"", "without the address"),
        ("pulls.reviewers = [\"Kim Lee\"]", "expected a login"),
        ("pulls.labels = [\"a,b\"]", "comma"),
    ] {
        world.reconfigure("# Here", setting);
        world.site.run(&["deliver", "1"]).await.exits(2).says("line ").says(words);
        world.reconfigure(setting, "# Here");
    }
}

#[tokio::test]
async fn doctor_tries_the_forges_rules_on_the_configured_names_and_commits() {
    let (world, _agent) = team(Kind::GitLab, "# Here").await;
    let (server, repo) = world.forge.gitlab();
    server.set_premium();
    repo.set_push_rules(json!({ "branch_name_regex": "^work/", "reject_non_dco_commits": true }));
    world
        .site
        .run(&["doctor"])
        .await
        .exits(1)
        .shows("Set `branch`")
        .shows("set `commits.sign_off`");
    world.reconfigure("# Here", "branch = \"work/{{ number }}\"\ncommits.sign_off = true # Here");
    world.site.run(&["doctor"]).await.exits(0).shows("No push rule refuses");
    world.reconfigure(" # Here", "\ncommits.signing_key = \"missing.pem\"");
    world.site.run(&["doctor"]).await.exits(1).shows("missing.pem cannot be read");
}
