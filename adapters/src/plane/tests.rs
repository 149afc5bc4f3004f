use std::time::Duration;

use serde_json::json;

use tollgate_events::forge::{ForgeKind, IssueRef, Repo};
use tollgate_events::run::FailureKind;
use tollgate_fakes::Answer;
use tollgate_workflows::effect::{
    AddTodo, CompleteTodo, Fallible, Health, Outage, TodoRef, Tracker, TrackerCall,
};

use super::Plane;
use super::mention::Mention;
use crate::Level;
use crate::forge::harness::{assert_refused, attempt};
use crate::tracker::TrackerDoctor;

const ISSUE: &str = "https://forge.test/acme/shop/-/issues/12";

struct Fixture {
    fake: tollgate_fakes::Plane,
    project_id: String,
}

impl Fixture {
    async fn new() -> Self {
        let fake = tollgate_fakes::Plane::start().await;
        fake.add_project("WEB");
        Self { project_id: fake.add_project("APP"), fake }
    }

    /// A new one for each call, as after a restart.
    fn plane(&self) -> Plane {
        let (network, key) = (crate::Network::for_tests(), self.fake.key().into());
        Plane::new(&network, &self.fake.url(), "https://plane.test/", self.fake.workspace(), &key)
            .unwrap()
    }

    async fn perform(&self, call: TrackerCall) -> Fallible<Option<String>> {
        let result = match &call {
            TrackerCall::AddTodo(call) => self.plane().add_todo(call, &attempt()).await.map(Some),
            TrackerCall::CompleteTodo(call) => self.plane().complete_todo(call, &attempt()).await,
        };
        assert_eq!(self.fake.violations(), [""; 0]);
        result
    }

    async fn find(&self) -> Option<String> {
        let call = AddTodo { todo: reference(), title: String::new(), note: String::new() };
        self.plane().find_todo(&call, &attempt()).await.unwrap()
    }

    fn states(&self) -> Vec<String> {
        self.fake.items("APP").into_iter().map(|item| item.state).collect()
    }

    async fn check(&self, projects: &[&str]) -> (Level, String) {
        let last = self.plane().check(projects).await.pop().unwrap();
        (last.level, last.text)
    }
}

fn reference() -> TodoRef {
    TodoRef {
        project: "APP".into(),
        repo: Repo { forge: ForgeKind::Gitlab, name: "acme/shop".into() },
        issue: IssueRef { number: 12, url: ISSUE.into() },
    }
}

fn done() -> TrackerCall {
    TrackerCall::CompleteTodo(CompleteTodo { todo: reference() })
}

fn todo_with(project: &str, title: &str, note: &str) -> TrackerCall {
    let todo = TodoRef { project: project.into(), ..reference() };
    TrackerCall::AddTodo(AddTodo { todo, title: title.into(), note: note.into() })
}

fn todo_in(project: &str) -> TrackerCall {
    todo_with(project, "Rounding", "A person has to decide.")
}

fn todo() -> TrackerCall {
    todo_in("APP")
}

#[tokio::test]
async fn an_item_is_created_once_ticked_off_and_brought_back() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.perform(done()).await.unwrap(), None);
    assert_eq!(fixture.find().await, None);

    let created = fixture.perform(todo()).await.unwrap();
    let item = fixture.fake.items("APP").remove(0);
    let url = format!("https://plane.test/acme/projects/{}/issues/{}", fixture.project_id, item.id);
    assert_eq!(created, Some(url));
    assert_eq!(item.name, "acme/shop#12 Rounding");
    for (call, state) in [(todo(), "Todo"), (done(), "Done"), (done(), "Done"), (todo(), "Todo")] {
        assert_eq!(fixture.perform(call).await.unwrap(), created);
        assert_eq!(fixture.states(), [state]);
    }
    assert_eq!(fixture.fake.calls_to("PATCH work-items/*/").len(), 2);
}

#[tokio::test]
async fn a_project_is_named_by_its_identifier_in_any_case_or_by_its_id() {
    let fixture = Fixture::new().await;
    for project in ["app", &fixture.project_id] {
        fixture.perform(todo_in(project)).await.unwrap();
    }
    assert_eq!(fixture.states(), ["Todo"]);
    let unknown = fixture.perform(todo_in("../APP")).await;
    assert_refused(unknown, "no project ../APP that the key's account can see (it sees WEB, APP)");
}

#[test]
fn only_this_issue_of_this_repository_is_a_mention() {
    let mention = Mention::of(&reference()).unwrap();
    for text in [
        "acme/shop#12",
        "(ACME/Shop#12).",
        "acme/shop#12를 확인",
        "<p>acme/shop#12</p><p>3 screens</p>",
        "<a href=\"https://forge.test/acme/shop/-/issues/12#note_4\">this</a>",
        "http://forge.test/acme/shop/issues/12/",
        "see forge.test/acme/shop/-/work_items/12",
    ] {
        assert!(mention.is_in(text), "{text}");
    }
    for text in [
        "#12",
        "shop#12",
        "acme/shop#123",
        "acme/shop#1",
        "acme/shop!12",
        "acme/shop-web#12",
        "not-acme/shop#12",
        "group/acme/shop#12",
        "https://forge.test/acme/shop/-/issues/123",
        "https://forge.test/acme/shop/-/merge_requests/12",
        "https://other.forge.test/acme/shop/-/issues/12",
    ] {
        assert!(!mention.is_in(text), "{text}");
    }
}

#[tokio::test]
async fn a_persons_item_is_found_on_any_page_and_stays_where_they_put_it() {
    let fixture = Fixture::new().await;
    for number in 120..330 {
        fixture.fake.add_item("APP", &format!("acme/shop#{number}"), "<p></p>", "Todo");
    }
    fixture.fake.add_item("APP", "Check", &format!("<p>{ISSUE}</p>"), "In Progress");
    fixture.perform(todo()).await.unwrap();
    assert_eq!(fixture.states()[209..], ["Todo", "In Progress"]);
    fixture.perform(done()).await.unwrap();
    assert_eq!(fixture.states()[209..], ["Todo", "Done"]);
}

#[tokio::test]
async fn another_tools_external_id_is_a_mention() {
    let fixture = Fixture::new().await;
    let id = fixture.fake.add_item("APP", "Imported", "<p></p>", "Backlog");
    fixture.fake.set_external_id(&id, "importer", ISSUE);
    fixture.perform(todo()).await.unwrap();
    assert_eq!(fixture.states(), ["Backlog"]);
}

#[tokio::test]
async fn of_several_items_one_is_moved_and_a_cancelled_one_is_the_last_choice() {
    let fixture = Fixture::new().await;
    for state in ["Cancelled", "Todo", "Todo"] {
        fixture.fake.add_item("APP", "acme/shop#12", "<p></p>", state);
    }
    for call in [todo(), done(), done()] {
        fixture.perform(call).await.unwrap();
    }
    assert_eq!(fixture.states(), ["Cancelled", "Done", "Todo"]);
}

#[tokio::test]
async fn a_cancelled_item_is_not_ticked_off_nor_taken_for_a_todo() {
    let fixture = Fixture::new().await;
    fixture.fake.add_item("APP", "acme/shop#12", "<p></p>", "Cancelled");
    fixture.perform(done()).await.unwrap();
    assert_eq!((fixture.states(), fixture.find().await), (vec!["Cancelled".into()], None));
    fixture.perform(todo()).await.unwrap();
    assert_eq!(fixture.states(), ["Todo"]);
}

#[tokio::test]
async fn a_note_that_names_another_issue_does_not_make_the_item_that_issues() {
    let fixture = Fixture::new().await;
    fixture.perform(todo_with("APP", "Like acme/shop#13", "See acme/shop#13.")).await.unwrap();
    let issue = IssueRef { number: 13, url: ISSUE.replace("12", "13") };
    let other = CompleteTodo { todo: TodoRef { issue, ..reference() } };
    assert_eq!(fixture.perform(TrackerCall::CompleteTodo(other)).await.unwrap(), None);
}

#[tokio::test]
async fn an_item_whose_answer_was_lost_is_found() {
    let fixture = Fixture::new().await;
    fixture.fake.on("POST work-items/").act_then_answer(Answer::gateway_error(502));
    assert_eq!(fixture.perform(todo()).await.unwrap_err().kind, FailureKind::Unknown);
    assert_eq!(fixture.find().await, Some(fixture.perform(todo()).await.unwrap().unwrap()));
    assert_eq!(fixture.states(), ["Todo"]);
}

#[tokio::test]
async fn an_attempt_that_arrives_late_makes_no_second_item() {
    let fixture = Fixture::new().await;
    let held = fixture.fake.on("POST work-items/").hold_then_act();
    let overtake = async {
        held.arrived().await;
        let output = fixture.perform(todo()).await;
        held.release();
        output
    };
    let (late, early) = tokio::join!(fixture.perform(todo()), overtake);
    assert_eq!(late.unwrap(), early.unwrap());
    assert_eq!(fixture.states(), ["Todo"]);
}

#[tokio::test]
async fn an_archived_item_is_not_made_again() {
    let fixture = Fixture::new().await;
    fixture.perform(todo()).await.unwrap();
    fixture.fake.archive(&fixture.fake.items("APP")[0].id);
    assert_refused(fixture.perform(todo()).await, "Restore it");
    assert_eq!(fixture.states().len(), 1);
}

#[tokio::test]
async fn states_are_found_by_their_group_and_their_place() {
    let fixture = Fixture::new().await;
    let states =
        [("Todo", "backlog"), ("할 일", "unstarted"), ("Next", "unstarted"), ("완료", "completed")];
    fixture.fake.set_states("APP", &states);
    for (call, state) in [(todo(), "할 일"), (done(), "완료")] {
        fixture.perform(call).await.unwrap();
        assert_eq!(fixture.states(), [state]);
    }
    fixture.fake.set_states("WEB", &states[..1]);
    let nowhere = fixture.perform(todo_in("WEB")).await;
    assert_refused(nowhere, "no state in the group Unstarted");
}

#[tokio::test]
async fn text_stays_text() {
    let fixture = Fixture::new().await;
    let title = format!("<b>\0\n{}", "결".repeat(300));
    fixture.perform(todo_with("APP", &title, "<img src=x> &amp; **a**\0\n\nNext")).await.unwrap();
    let item = fixture.fake.items("APP").remove(0);
    assert!(item.name.starts_with("acme/shop#12 <b> 결") && item.name.ends_with('…'));
    let link = format!("<p><a href=\"{ISSUE}\">{ISSUE}</a></p>");
    assert_eq!(item.html, format!("<p>&lt;img src=x&gt; &amp;amp; **a**</p><p>Next</p>{link}"));
    assert_eq!(item.text, format!("<img src=x> &amp; **a**\nNext\n{ISSUE}"));
}

#[tokio::test]
async fn a_refused_key_is_an_outage_with_its_remedy() {
    let fixture = Fixture::new().await;
    fixture.plane().ping().await.unwrap();
    fixture.fake.on("projects/").answer(Answer::json(401, json!({ "detail": "Expired" })));
    let expired = fixture.perform(todo()).await;
    fixture.fake.revoke_key();
    for failure in [expired, fixture.perform(todo()).await].map(Result::unwrap_err) {
        assert_eq!(failure.outage, Some(Outage::Access));
        assert_refused(Err::<(), _>(failure), "Renew PLANE_API_KEY");
    }
    assert_eq!(fixture.plane().ping().await.unwrap_err().outage, Some(Outage::Access));
    assert_eq!(fixture.check(&["APP"]).await.0, Level::Failure);
}

#[tokio::test]
async fn a_rate_limit_names_its_wait_and_a_list_that_it_cuts_short_creates_nothing() {
    let fixture = Fixture::new().await;
    for _ in 0..101 {
        fixture.fake.add_item("APP", "Other", "<p></p>", "Todo");
    }
    fixture.fake.on("GET work-items/").skip(1).answer(tollgate_fakes::plane::rate_limited(17));
    let failure = fixture.perform(todo()).await.unwrap_err();
    assert_eq!((failure.kind, failure.outage), (FailureKind::Transient, None));
    assert_eq!(failure.retry_after, Some(Duration::from_secs(17)));
    assert_eq!(fixture.states().len(), 101);
}

#[tokio::test]
async fn the_doctor_only_reads_and_names_what_is_wrong() {
    let fixture = Fixture::new().await;
    let well = "Work items in APP start in Todo and end in Done.";
    assert_eq!(fixture.check(&["app"]).await, (Level::Ok, well.into()));
    assert_eq!(fixture.check(&[]).await.0, Level::Warning);
    fixture.fake.set_states("WEB", &[("Todo", "unstarted")]);
    fixture.fake.make_guest("APP");
    for (project, words) in [("IOS", "no project"), ("WEB", "Completed"), ("APP", "a Guest")] {
        let (level, text) = fixture.check(&[project]).await;
        assert!(level == Level::Failure && text.contains(words), "{text}");
    }
    assert!(fixture.fake.calls().iter().all(|call| call.method == "GET"));
    assert_refused(fixture.perform(todo()).await, "is a Member of the project");
}
