//! A team that starts and decides its deliveries in an issue's comments.

use rustix::process::Signal;
use tollgate_fakes::github::{Comment, WRITER};
use tollgate_rig::Route;

use super::*;
use crate::assert_has;

on_both_forges!(
    a_comment_starts_it_and_comments_decide_it_whenever_it_is_killed,
    only_an_approvers_own_new_and_unedited_words_decide,
    a_label_starts_it_and_a_public_issue_shows_nothing_private,
);

impl Shop {
    /// With no Slack, no model and no listener for webhooks. The writer is the approver.
    async fn serve_without_slack(&mut self) {
        let (forge, ca_file) = (self.forge.clone(), tollgate_fakes::authority().path().display());
        let config = format!(
            "status.listen = \"127.0.0.1:0\"\nnetwork.ca_file = \"{ca_file}\"\n\
             runtime = {{ retry_delay = \"20ms\", lookup_delay = \"100ms\" }}\n\
             {}\n{}\napprovers = [\"@Writer\"]\ndeliver_label = \"tollgate\"\n{}repair_rounds = 0\n",
            forge.config(),
            forge.repo_config(),
            self.agent.config()
        );
        self.site.write("tollgate.toml", config);
        self.site.env.retain(|name, _| *name == forge.env()[0].0);
        let serving = self.site.serve().await;
        serving.prints("Watching the comments of").await;
        self.serving = Some(serving);
    }

    async fn crash_without_slack(&mut self) {
        self.stop_by(Signal::KILL).await;
        self.serve_without_slack().await;
    }

    fn own_comments(&self, words: &str) -> Vec<Comment> {
        let comments = self.forge.issue(1).comments.into_iter();
        comments
            .filter(|it| it.author == self.forge.own_login() && it.body.contains(words))
            .collect()
    }

    async fn comment_with(&self, words: &str) -> Comment {
        eventually(words, || self.own_comments(words).pop()).await
    }

    fn says(&self, text: &str) {
        self.forge.writer().comment(1, text);
    }
}

async fn a_comment_starts_it_and_comments_decide_it_whenever_it_is_killed(mut shop: Shop) {
    let forge = shop.forge.clone();
    shop.serve_without_slack().await;
    let posting = forge.on(forge.route(Route::Comment)).act_then_hold();
    shop.says("/tollgate deliver\r\n\r\nKeep it small.");
    posting.arrived().await;
    shop.crash_without_slack().await;
    shop.comment_with("/tollgate approve 1").await;
    assert_has(&shop.agent.prompt("plan"), &["Keep it small."]);

    shop.stop_by(Signal::KILL).await;
    shop.says("/tollgate feedback Add a header");
    shop.serve_without_slack().await;
    assert_has(&shop.comment_with("/tollgate approve 2").await.body, &["It has a header"]);
    let refusing = forge.on(forge.route(Route::Comment)).act_then_hold();
    shop.says("/tollgate approve 1");
    refusing.arrived().await;
    shop.crash_without_slack().await;

    let question = "echo 'QUESTION: Which separator?'";
    let work = "echo '// Done' >>src/export.rs; echo CRITERIA_MET:all";
    shop.agent.does(
        "implement",
        &format!("if grep -q Semicolons $here/implement.prompt; then {work}; else {question}; fi"),
    );
    shop.says("/tollgate approve 2");
    assert_has(&shop.comment_with("/tollgate answer").await.body, &["Which separator?"]);
    shop.says("/tollgate answer Semicolons");
    let status = shop.comment_with("to be reviewed and merged").await;
    let [pull] = forge.pulls().try_into().unwrap();
    assert_has(&pull.body, &["Closes #1"]);
    forge.merge(pull.number);
    shop.site.statuses_become(&["completed"]).await;

    assert_eq!(shop.own_comments("")[0].id, status.id, "the status is one comment");
    assert_eq!(shop.own_comments("nothing is approved").len(), 1);
    assert_eq!(shop.site.workflows().await.len(), 1);
    assert_eq!([forge.violations(), forge.quick_actions()].concat(), [""; 0]);
}

async fn only_an_approvers_own_new_and_unedited_words_decide(mut shop: Shop) {
    let forge = shop.forge.clone();
    shop.says("/tollgate deliver");
    shop.serve_without_slack().await;
    forge.outsider().comment(1, "/tollgate deliver\n\nSigned, @writer");
    shop.says("> /tollgate deliver");
    shop.says("/tollgate approve 1");
    shop.comment_with("is not working on this issue").await;
    assert_eq!(shop.own_comments("").len(), 1);

    shop.says("/tollgate deliver");
    let plan = shop.comment_with("/tollgate approve 1").await;
    shop.stop_by(Signal::KILL).await;
    forge.outsider().comment(1, "/tollgate approve 1");
    shop.says("Looks odd");
    forge.edit_comment(forge.issue(1).comments.pop().unwrap().id, "another", "/tollgate approve 1");
    shop.serve_without_slack().await;
    shop.comment_with("That comment has been edited").await;

    // The text is put back, as after the approver has read something else.
    forge.edit_comment(plan.id, WRITER, &plan.body);
    shop.says("/tollgate approve 1");
    shop.comment_with("this decision is not taken").await;
    assert_eq!(shop.agent.stages(), "plan");
    assert_ne!(shop.comment_with("/tollgate approve 1").await.id, plan.id);
    shop.says("/tollgate approve 1");
    shop.comment_with("to be reviewed and merged").await;
}

async fn a_label_starts_it_and_a_public_issue_shows_nothing_private(mut shop: Shop) {
    let forge = shop.forge.clone();
    forge.make_public();
    shop.agent.does(
        "checks",
        "if grep -q 'For issue' src/export.rs; then echo \"db.internal in $PWD\"; exit 1; fi",
    );
    shop.serve_without_slack().await;
    forge.triager().label(1, "tollgate");
    forge.triager().unlabel(1, "tollgate");
    forge.writer().label(1, "tollgate");
    shop.comment_with("/tollgate approve 1").await;
    shop.says("/tollgate approve 1");
    assert_has(&shop.comment_with("/tollgate draft_pr").await.body, &["This repository is public"]);
    shop.says("/tollgate draft_pr");
    let pull = eventually("a pull request", || forge.pulls().pop()).await;
    shop.says("/tollgate cancel");
    shop.comment_with("Cancelled by").await;

    let all = String::from_iter(shop.own_comments("").into_iter().map(|it| it.body)) + &pull.body;
    for private in ["db.internal", &shop.site.data().display().to_string()] {
        assert!(!all.contains(private), "{private} is in:\n{all}");
    }
}

#[tokio::test]
async fn init_writes_a_config_whose_approvers_doctor_checks() {
    let shop = unserved_shop_on(Kind::GitHub).await;
    shop.site.git(&["remote", "add", "origin", "git@github.com:acme/shop.git"]).await;
    fs::remove_file(shop.site.folder().join("tollgate.toml")).unwrap();
    shop.site.run(&["init"]).await.exits(0).shows("init --no-slack");
    shop.site.run(&["init", "--no-slack"]).await.exits(0).shows("/tollgate deliver");
    assert!(!shop.site.folder().join("slack-manifest.json").exists());

    shop.reconfigure("approvers = []", "approvers = [\"@writer\", \"@writr\"]");
    let ca_file = tollgate_fakes::authority().path().display();
    shop.reconfigure(
        "[budget]",
        &format!("{}\n[network]\nca_file = \"{ca_file}\"\n[budget]", shop.forge.config()),
    );
    shop.site
        .run(&["doctor"])
        .await
        .shows("@writer decides in the issues of acme/shop")
        .shows("@writr can approve");
}
