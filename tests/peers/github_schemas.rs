//! Our calls to the fake GitHub, and its answers, against GitHub's own OpenAPI description.

use serde_json::{Value, json};
use tollgate_fakes::github::{Check, Protection, Review, Seed, TOKEN, TOKEN_LOGIN};
use tollgate_fakes::slack::Message;
use tollgate_fakes::{Call, GitHub, eventually, loopback_client};
use tollgate_rig::{REPO, Setup, Site, World, replies};

use crate::{BINARY, assert_has, installed};

/// What either credential calls.
const OPERATIONS: [&str; 11] = [
    "issues/add-blocked-by-dependency",
    "issues/add-sub-issue",
    "issues/create",
    "issues/get",
    "issues/list-dependencies-blocked-by",
    "issues/list-for-repo",
    "issues/list-sub-issues",
    "repos/list-issue-types",
    "repos/get",
    "repos/get-content",
    "repos/get-readme",
];
/// What a delivery calls with either.
const DELIVERY_OPERATIONS: [&str; 26] = [
    "actions/download-job-logs-for-workflow-run",
    "checks/list-annotations",
    "checks/list-for-ref",
    "issues/create-comment",
    "issues/get",
    "issues/list-comments",
    "issues/update",
    "repos/list-issue-types",
    "pulls/create",
    "pulls/create-reply-for-review-comment",
    "pulls/get",
    "pulls/get-review",
    "pulls/list",
    "pulls/list-review-comments",
    "pulls/list-reviews",
    "pulls/update",
    "reactions/create-for-pull-request-review-comment",
    "repos/create-commit-status",
    "repos/get",
    "repos/get-branch",
    "repos/get-branch-protection",
    "repos/get-branch-rules",
    "repos/get-collaborator-permission-level",
    "repos/get-combined-status-for-ref",
    "repos/get-content",
    "repos/get-repo-ruleset",
];
const APP_OPERATIONS: [&str; 3] = [
    "apps/create-installation-access-token",
    "apps/get-authenticated",
    "apps/get-repo-installation",
];
/// Not every run calls it. Where one does, it is checked like the rest.
const SOMETIMES: &str = "apps/list-installations";
/// It changes a file that its plan does not list, so its pull request is a draft.
const AGENT: &str = r#"
[delivery]
poll_every = "1s"

[sandbox]
kind = "none"

[agents.default]
kind = "command"
command = ["sh", "-c", """
cat > /dev/null
if [ "$TOLLGATE_STAGE" = plan ]; then echo 'Export them.' > .workspace/plan.md
else echo more >> export.txt; echo 'CRITERIA_MET: all'; fi"""]
"#;
/// Marks an answer that a test injected, and so says nothing about the fake.
const INJECTED: u16 = 502;

/// Drives a request through all that it asks of GitHub.
async fn calls(enterprise_app: bool) -> Vec<Value> {
    let more = "[[repos]]\nname = \"acme/app\"";
    let mut world = World::new(BINARY, Setup { enterprise_app, more, ..Setup::default() }).await;
    world.github.repo("acme/app").file("README.md", "# App\n");
    world.github.set_page_cap(2);
    world.repo.seed(Seed::new("Export orders to a spreadsheet", "Finance wants CSV."));
    world.repo.seed(Seed::new("A closed issue", "").closed().label("old"));
    world.repo.seed(Seed::new("A pull request", "").pull_request());
    world.model.always("similar_issues", replies::judged(1, "related"));
    world.slack.set_usergroup("S0LEADS", &[]);
    world.site.run(&["doctor"]).await.exits(0);
    world.serve().await;
    let without_glossary = ["request", "feat", "Dark mode", "--repo", "acme/app"];
    world.site.run_with(&without_glossary, "cancel\n").await.exits(0);

    // Without an answer to a write, the product looks for its effect.
    for route in ["POST /issues", "POST /sub_issues", "POST /blocked_by"] {
        world.github.on(route).act_then_answer(GitHub::error(INJECTED, "Bad Gateway"));
    }
    for (number, kind, choice) in [
        (4, "fix", "extend_existing"),
        (5, "feat", "block_existing"),
        (6, "refactor", "extend_existing"),
        (7, "feat", "block_existing"),
    ] {
        world.request(kind).await;
        world.choose(choice).await;
        world.choose("accept").await;
        let done = format!("Created issue #{number}");
        let is_done =
            |status: &Message| status.thread_ts.is_none() && status.text().contains(&done);
        world.slack.wait_message(&done, is_done).await;
        world.quiet().await;
    }
    world.github.calls().iter().map(described).collect()
}

/// The same for a delivery. Off the default branch, it also closes the issue.
async fn delivery_calls(enterprise_app: bool) -> Vec<Value> {
    let repo = "base = \"release\"";
    let setup =
        Setup { enterprise_app, repo, more: AGENT, without_model: true, ..Setup::default() };
    let mut world = World::new(BINARY, setup).await;
    let repo = world.repo.clone();
    world.site.commit(&[]).await;
    world.site.git(&["branch", "release"]).await;
    world.site.git(&["clone", "--bare", ".", "../origin.git"]).await;
    repo.attach(&world.site.folder().with_file_name("origin.git"))
        .set_has_drafts(false)
        .set_access("writer", "write");
    repo.seed(Seed::new("Export orders", "As CSV.").label("feat"));
    repo.protect("release", Protection::Classic { approvals: 1, binds_admins: true });
    repo.protect("release", Protection::Ruleset { approvals: 1, bypass: "never" });
    repo.set_access(TOKEN_LOGIN, "admin").file_on(
        "release",
        ".github/workflows/ci.yml",
        "on: push",
    );
    world.github.set_permission("administration", Some("read"));
    world.slack.set_usergroup("S0LEADS", &[]);
    world.site.run(&["doctor"]).await.exits(0);
    world.serve().await;

    let lost = || GitHub::error(INJECTED, "Bad Gateway");
    world.github.on("POST /pulls").answer(lost());
    world.github.on("POST /comments").act_then_answer(lost());
    world.site.run_with(&["deliver", "1"], "approve\n").await.exits(0);
    let comments = async |count| {
        eventually("a receipt", || (repo.pull(2).comments.len() == count).then_some(())).await;
    };
    repo.check(2, Check::new("build", "in_progress"));
    repo.status(2, "jenkins", "failure", "It broke.");
    repo.check(2, Check::new("build", "failure").at("export.txt", 1, "Wrong").log("It broke."));
    comments(1).await;
    repo.review(2, Review::changes("writer", "Nearly.").at("export.txt", 1, "/tollgate More"));
    eventually("an answer", || repo.threads(2)[0].get(1).cloned()).await;
    repo.merge(2);
    world.site.statuses_become(&["completed"]).await;
    assert!(repo.issue(1).closed);
    world.crash().await;
    // The description is of the REST API alone.
    world.github.calls().iter().filter(|it| !it.path.ends_with("/graphql")).map(described).collect()
}

fn described(call: &Call) -> Value {
    let answer = call.answer.as_ref().expect("no call is held");
    json!({
        "method": call.method,
        "path": call.path.strip_prefix("/api/v3").unwrap_or(&call.path),
        "query": call.query,
        "body": call.body,
        "status": answer.status,
        "answer": (answer.status != INJECTED).then_some(&answer.body),
    })
}

async fn check(calls: Vec<Value>) -> Value {
    installed::python("github_schemas.py", &[&installed::path("PEER_OPENAPI")], &calls.into()).await
}

async fn assert_fits(calls: Vec<Value>, operations: &[&[&str]]) {
    let report = check(calls).await;
    assert!(report["problems"] == json!([]), "{:#}", report["problems"]);
    let mut expected = operations.concat();
    expected.sort_unstable();
    let mut called: Vec<String> = serde_json::from_value(report["operations"].clone()).unwrap();
    called.retain(|operation| operation != SOMETIMES);
    expected.retain(|operation| *operation != SOMETIMES);
    assert_eq!(called, expected);
}

#[tokio::test]
async fn every_call_by_token_and_its_answer_fit() {
    assert_fits(calls(false).await, &[&OPERATIONS, &["users/get-authenticated"]]).await;
}

#[tokio::test]
async fn every_call_as_an_app_and_its_answer_fit() {
    assert_fits(calls(true).await, &[&OPERATIONS, &APP_OPERATIONS]).await;
}

#[tokio::test]
async fn every_call_of_a_delivery_by_token_and_its_answer_fit() {
    let own = ["actions/list-workflow-runs-for-repo", "users/get-authenticated"];
    assert_fits(delivery_calls(false).await, &[&DELIVERY_OPERATIONS, &own]).await;
}

#[tokio::test]
async fn every_call_of_a_delivery_as_an_app_and_its_answer_fit() {
    let own = ["users/get-by-username"];
    assert_fits(delivery_calls(true).await, &[&DELIVERY_OPERATIONS, &APP_OPERATIONS, &own]).await;
}

/// No delivery above has a rival pull request, so the fake is asked directly.
#[tokio::test]
async fn the_answers_about_a_status_a_new_body_and_changed_files_fit() {
    let (github, site) = (GitHub::start().await, Site::new(BINARY));
    site.git(&["init", "-q", "-b", "develop"]).await;
    site.commit(&[("a.rs", "one\n")]).await;
    let repo = github.repo(REPO);
    repo.import(&site.folder());
    repo.add_branch("fix/a", &[("a.rs", "two\n")]);
    let pull = repo.pull(repo.open_pull(Seed::new("Fix", ""), "fix/a"));

    let (client, url) =
        (loopback_client(), |path| format!("{}/repos/{REPO}/{path}", github.api_url()));
    let status =
        json!({"context": "proof", "state": "success", "description": "", "target_url": null});
    for request in [
        client.post(url(format!("statuses/{}", pull.head))).body(status.to_string()),
        client.patch(url("pulls/1".into())).body(json!({"body": "Proven."}).to_string()),
        client.get(url("pulls/1/files".into())),
    ] {
        let answer = request.bearer_auth(TOKEN).header("user-agent", "test").send().await.unwrap();
        assert!(answer.status().is_success(), "{answer:?}");
    }
    let operations = ["pulls/list-files", "pulls/update", "repos/create-commit-status"];
    assert_fits(github.calls().iter().map(described).collect(), &[&operations]).await;
}

#[tokio::test]
async fn the_check_finds_each_kind_of_mistake() {
    let mistakes = [
        ("GET", "issue", "", "", "unknown operation"),
        ("DELETE", "issues", "", "", "unknown operation"),
        ("GET", "issues/first", "", "", "parameter issue_number"),
        ("GET", "issues", "order=asc", "", "unknown parameter order"),
        ("GET", "issues", "state=any", "", "'any' is not one of"),
        ("POST", "issues", "", r#"{"body": "x"}"#, "'title' is a required property"),
        ("POST", "issues", "", r#"{"title": "x", "label": "x"}"#, "'label' was unexpected"),
        ("POST", "issues/1/sub_issues", "", r#"{"sub_issue_id": "2"}"#, "not of type 'integer'"),
    ];
    let call = |method, path, query, body, answer: Option<&str>| {
        let path = format!("/repos/acme/shop/{path}");
        json!({ "method": method, "path": path, "query": query, "body": body, "status": 200, "answer": answer })
    };
    let mut calls: Vec<_> =
        mistakes.map(|(method, path, query, body, _)| call(method, path, query, body, None)).into();
    calls.push(call("GET", "issues/1", "", "", Some(r#"{"created_at": "today", "title": null}"#)));

    let problems = check(calls).await["problems"].to_string();
    assert_has(&problems, &mistakes.map(|mistake| mistake.4));
    assert_has(&problems, &["GET /repos/acme/shop/issue:", "DELETE /repos/acme/shop/issues:"]);
    assert_has(&problems, &["'number' is a required", "not a 'date-time'", "answer at $.title"]);
}
