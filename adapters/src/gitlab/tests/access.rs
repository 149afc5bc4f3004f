//! Addresses, refusals and roles.

use tollgate_fakes::Answer;
use tollgate_workflows::effect::{IssueAction, Query, Topic};

use super::*;

fn connect(api_url: String, token: &str) -> GitLab {
    GitLab::new(Options {
        api_url,
        token: token.into(),
        index_folder: PathBuf::new(),
        network: crate::Network::for_tests(),
    })
    .unwrap()
}

#[tokio::test]
async fn a_nested_project_is_one_segment_at_the_root_or_under_a_path() {
    for path in ["", "/tools/code"] {
        let server = fake::GitLab::start_under(path).await;
        server.repo("a/b.c/d/e").writer().open("Export", "", &[]);
        let issue = connect(server.api_url(), fake::TOKEN).issue("a/b.c/d/e", 1).await.unwrap();
        assert_eq!(issue.at.url, format!("{}{path}/a/b.c/d/e/-/issues/1", server.origin()));
        assert_eq!(
            server.calls()[0].path,
            format!("{path}/api/v4/projects/a%2Fb.c%2Fd%2Fe/issues/1")
        );
    }
}

#[tokio::test]
async fn each_refusal_names_its_remedy() {
    let it = gitlab().await;
    let (server, repo) = it.fake().gitlab();
    let new = it.new_issue("Export", &[]);
    assert_refused(connect(server.api_url(), "glpat-other").ping().await, "Renew GITLAB_TOKEN");
    server.set_token(&["read_api"], None);
    assert_refused(it.create(&new, "").await, "needs the scope `api`");
    server.set_token(&["api"], None);
    repo.set("archived", true);
    assert_refused(it.create(&new, "").await, "must not be archived");
    repo.set_access(TOKEN_LOGIN, Role::None);
    assert_refused(it.create(&new, "").await, "Check the project's full path");

    server.on("POST /issues").answer(fake::GitLab::error(400, &format!("Bad {}", fake::TOKEN)));
    assert_refused(it.create(&new, "").await, "Bad [the token]");
    server.on("POST /issues").answer(Answer::text(302, "").header("location", server.api_url()));
    assert_refused(it.create(&new, "").await, "`api_url` under [gitlab]");
    assert!(server.calls_to("/v4").is_empty());
}

#[tokio::test]
async fn a_project_that_is_out_of_sight_is_not_one_without_that_issue() {
    let it = gitlab().await;
    let number = it.add_issue("Export", &[]).await.number;
    it.fake().gitlab().1.set_access(TOKEN_LOGIN, Role::None);
    assert_refused(it.history(it.name(), number).await, "Check the project's full path");
}

#[tokio::test]
async fn an_empty_page_need_not_be_the_last() {
    let it = gitlab().await;
    let on = Topic::Issue(it.add_issue("Export", &[]).await.number);
    for body in ["One", "Two", "Marked"] {
        it.comment(it.name(), on, body).await.unwrap();
    }
    it.fake().on("GET /notes").answer(Answer::text(200, "[]").header("x-next-page", 2));
    assert_eq!(it.has_comment(it.name(), on, "Marked").await, Ok(true));
}

#[tokio::test]
async fn only_an_active_developer_or_more_may_write() {
    let it = gitlab().await;
    let repo = it.fake().gitlab().1;
    repo.block("gone");
    for (name, role, may) in [
        ("nobody", Role::None, false),
        ("guest", Role::Guest, false),
        ("reporter", Role::Reporter, false),
        ("developer", Role::Developer, true),
        ("owner", Role::Owner, true),
        ("gone", Role::Owner, false),
    ] {
        repo.set_access(name, role);
        let account = Account { id: fake::account_id(name), name: name.into() };
        assert_eq!(it.may_write(it.name(), &account).await, Ok(may), "{name}");
    }
}

#[tokio::test]
async fn a_confidential_issue_s_text_stays_out_of_the_index() {
    let it = gitlab().await;
    it.fake().gitlab().1.set_confidential(it.add_issue("A hole", &[]).await.number);
    let issue = it.changed_issues(it.name(), None).await.unwrap().issues.remove(0);
    assert_eq!(issue.title + &issue.body, "");
}

#[tokio::test]
async fn triage_reads_no_internal_note_and_no_confidential_issue() {
    let it = gitlab().await;
    let (number, repo) = (it.add_issue("A hole", &[]).await.number, it.fake().gitlab().1);
    repo.writer().comment_internally(number, "/triage between us");
    repo.writer().comment(number, "/triage");
    let events = it.history(it.name(), number).await.unwrap().unwrap().timeline;
    let said = IssueAction::Commented("/triage".into());
    assert_eq!(Vec::from_iter(events.into_iter().map(|event| event.action)), [said]);
    repo.set_confidential(number);
    assert!(it.history(it.name(), number).await.unwrap().is_none());
}

#[tokio::test]
async fn a_list_finds_a_label_in_any_case() {
    let it = gitlab().await;
    for label in ["Web", "website", "app", "APP"] {
        it.add_issue("Export", &[label]).await;
    }
    for (label, count, is_filtered) in [("web", 1, true), ("App", 2, false), ("none yet", 0, true)]
    {
        let labels = strings(&[label]);
        let query = Query { pulls: false, state: None, labels, since: None, limit: 9 };
        assert_eq!(it.list(it.name(), &query).await.unwrap().items.len(), count, "{label}");
        let last = it.fake().calls_to("GET /issues").pop().unwrap();
        assert_eq!(last.query.contains("labels="), is_filtered, "{label}");
    }
}

#[tokio::test]
async fn a_task_or_an_incident_is_not_listed_indexed_or_triaged() {
    let it = gitlab().await;
    let writer = it.fake().gitlab().1.writer();
    let others = ["task", "incident", "test_case"].map(|kind| writer.open_other(kind, "No").number);
    let issue = writer.open("Export", "", &[]).number;
    let query = Query { pulls: false, state: None, labels: Vec::new(), since: None, limit: 9 };
    let listed = it.list(it.name(), &query).await.unwrap().items;
    assert_eq!(Vec::from_iter(listed.iter().map(|item| item.listed.number)), [issue]);
    for number in others {
        assert!(it.history(it.name(), number).await.unwrap().is_none());
        assert_eq!(it.issue(it.name(), number).await.unwrap().title, "No");
    }
    it.fake().set_page_cap(100);
    let indexed = it.changed_issues(it.name(), None).await.unwrap().issues;
    assert_eq!(String::from_iter(indexed.into_iter().map(|issue| issue.title)), "Export");
}
