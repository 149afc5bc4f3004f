//! python-gitlab against the fake GitLab.

use serde_json::json;
use tollgate_fakes::authority;
use tollgate_fakes::gitlab::{GitLab, Role, TOKEN, TOKEN_EMAIL, TOKEN_LOGIN};
use tollgate_rig::Site;

use crate::{BINARY, installed};

const PROJECT: &str = "acme/apps/shop";

#[tokio::test]
async fn python_gitlab_accepts_the_fake_with_its_pages_errors_and_rate_limit() {
    let (server, site) = (GitLab::start().await, Site::new(BINARY));
    site.git(&["init", "-q", "-b", "develop"]).await;
    site.commit(&[("src/export.rs", "fn export_orders() {}\n"), (".gitlab-ci.yml", "")]).await;
    for branch in ["feat/a", "feat/b"] {
        site.git(&["checkout", "-q", "-b", branch, "develop"]).await;
        site.commit(&[("more.txt", branch)]).await;
    }
    site.git(&["checkout", "-q", "develop"]).await;
    let repo = server.repo(PROJECT);
    repo.import(&site.folder());
    repo.set_access(TOKEN_LOGIN, Role::Maintainer).protect("develop", Role::None, Role::Maintainer);
    server.set_premium();
    repo.set_push_rules(json!({ "branch_name_regex": "^feat/" }));
    for title in ["One", "Two", "Three", "Four"] {
        repo.writer().open(title, "", &[]);
    }
    repo.writer().open_other("task", "A task");
    repo.fail_ci(
        repo.writer().open_pull("Another", "", "feat/b").number,
        "lint",
        "line 3 is too long",
    );
    // The library waits as long as a 429 says, and then asks again.
    server.set_rate_limit(10, 1);

    let given = json!({
        "url": server.origin(), "authority": authority().path(), "token": TOKEN, "project": PROJECT,
    });
    let seen = installed::python("gitlab_client.py", &[], &given).await;
    let expected = json!({
        "user": [TOKEN_LOGIN, TOKEN_EMAIL],
        "scopes": ["api"],
        "role": [40, 2],
        "wrong_token": ["GitlabAuthenticationError", 401],
        "no_project": ["GitlabGetError", 404],
        "issue": ["내보내기", "closed", ["b"]],
        "pages": [5, 3, [1, 2, 3, 4, 6]],
        "notes": ["Noted"],
        "links": [[1, "relates_to"]],
        "label_events": ["add", "add", "remove"],
        "state_events": ["closed"],
        "labels": ["b"],
        "no_issue": ["GitlabGetError", 404],
        "file": "fn export_orders() {}\n",
        "tree": [".gitlab-ci.yml", "src"],
        "protected": [true, ["develop"]],
        "push_rule": "^feat/",
        "no_file": ["GitlabGetError", 404],
        "request": [true, true, true],
        "requests": [2],
        "second_request": ["GitlabCreateError", 409],
        "pipelines": ["running", "failed", 0],
        "added_status": ["success", true],
        "pipelines_of_commit": 1,
        "pipelines_of_request": 1,
        "description": "Proven",
        "log": true,
        "statuses": [["lint", "failed"]],
    });
    assert_eq!(seen, expected);
    assert_eq!(server.violations(), [""; 0]);
}
