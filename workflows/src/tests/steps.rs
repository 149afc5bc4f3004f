//! What can happen in a story: who acts, what the outside world answers, and time passing.

use std::time::Duration;

use serde_json::{Value, json};
use tollgate_events::forge::{Candidate, Document, Excerpt, ForgeKind, IssueRef, Repo};
use tollgate_events::run::{FailureKind, Origin, Person, Place, Realm};
use tollgate_events::spec::{RequestKind, SpecEvent};
use tollgate_events::{Money, Revision, Spent, Timestamp};

use super::story::{Step, Story, id};
use crate::conversation::BuildTarget;
use crate::delivery::AgentPolicy;
use crate::effect::{CreatedIssue, Failure, Listed, Outage, Output, OutputValue, PullView, Reply};
use crate::pipeline::Installed;
use crate::spec::{Params, request_form};
use crate::{
    Addressee, Answer, Caller, ChatMessage, Input, IssueStyle, Language, Policy, Progress,
    Readiness, RepoPolicy, Report, Ticket,
};

pub(super) const ATTEMPT_PAUSE: Duration = Duration::from_secs(10);
pub(super) const CAUSE: &str = "The service said no.";

/// A realm, an id that is also the name, and groups.
#[derive(Clone, Copy)]
pub(super) struct User(
    pub(super) Realm,
    pub(super) &'static str,
    pub(super) &'static [&'static str],
);

pub(super) const REQUESTER: User = User(Realm::Chat, "requester", &[]);
pub(super) const APPROVER: User = User(Realm::Chat, "approver", &[]);
pub(super) const GROUP_MEMBER: User = User(Realm::Chat, "member", &["sales", "maintainers"]);
pub(super) const BYSTANDER: User = User(Realm::Chat, "bystander", &["sales"]);
pub(super) const OPERATOR: User = User(Realm::Terminal, "operator", &[]);

impl User {
    pub(super) fn person(self) -> Person {
        Person { realm: self.0, id: self.1.into(), name: self.1.into() }
    }

    pub(super) fn origin(self) -> Origin {
        let place = match self.0 {
            Realm::Chat => Place::Chat { channel: "C1".into() },
            Realm::Forge => Place::Issue { number: 7 },
            Realm::Terminal | Realm::System => Place::Terminal,
        };
        Origin { person: self.person(), place, repo: Some(repo()) }
    }

    pub(super) fn caller(self) -> Caller {
        Caller { person: self.person(), groups: self.2.iter().map(|id| id.to_string()).collect() }
    }
}

fn repo() -> Repo {
    Repo { forge: ForgeKind::Github, name: "acme/shop".into() }
}

pub(super) fn policy() -> Policy {
    let approvers = vec!["approver".into(), "maintainers".into()];
    let repo = RepoPolicy { channels: vec!["C1".into()], approvers, ..RepoPolicy::new(repo()) };
    Policy { repos: vec![repo], has_model: true, ..Policy::default() }
}

pub(super) fn issue(number: u64) -> IssueRef {
    IssueRef { number, url: format!("https://forge.test/{number}") }
}

pub(super) fn input(input: Input) -> Step {
    Box::new(|story| story.send(input))
}

pub(super) fn all(steps: impl IntoIterator<Item = Step> + 'static) -> Step {
    Box::new(|story| steps.into_iter().try_for_each(|step| step(story)))
}

pub(super) fn reports(key: &'static str, progress: Progress) -> Step {
    Box::new(move |story| {
        story.send(Input::Progress { key: key.into(), attempt: story.attempt(key), progress })
    })
}

pub(super) fn shut_down() -> Step {
    all([setting(|story| story.may_start = false), input(Input::Closing)])
}

pub(super) fn started_again() -> Step {
    all([setting(|story| story.may_start = true), input(Input::Wake)])
}

pub(super) fn cut_off(key: &'static str) -> Step {
    Box::new(|story| story.send(Input::Report(Report::interrupted(key.into(), story.attempt(key)))))
}

pub(super) fn setting(change: impl FnOnce(&mut Story) + 'static) -> Step {
    Box::new(|story| {
        change(story);
        Ok(())
    })
}

pub(super) fn configured(change: impl FnOnce(&mut RepoPolicy) + 'static) -> Step {
    setting(|story| change(&mut story.policy.repos[0]))
}

/// Features get this template, the label `wish` and no type.
pub(super) fn template(source: &str) -> Step {
    let labels = vec!["wish".into()];
    let style = IssueStyle { labels, issue_type: None, template: Some(source.into()) };
    configured(|repo| repo.styles = [(RequestKind::Feat, style)].into())
}

/// The target `ios` has an input and an `install_url`, and `android` neither. The pipeline `hello`
/// is installed, and an agent.
pub(super) fn equipped() -> Step {
    setting(|story| {
        let ios = BuildTarget {
            workflow: "ios.yml".into(),
            inputs: [("flavor".into(), vec!["dev".into(), "prod".into()])].into(),
            install_url: Some("https://get.test/{{ inputs.flavor }}/{{ run_number }}".into()),
            artifact: None,
        };
        let android = BuildTarget { workflow: "android.yml".into(), ..BuildTarget::default() };
        let hello = crate::pipeline::BUILT_IN.iter().find(|it| it.name == "hello").unwrap().read();
        let policy = &mut story.policy;
        policy.repos[0].builds = [("ios".into(), ios), ("android".into(), android)].into();
        policy.pipelines.installed.insert("hello".into(), Installed::new(hello.unwrap()));
        policy.delivery.agents = [("default".into(), AgentPolicy::default())].into();
    })
}

/// The story has no Korean twin, since it depends on the English wording or on generated text.
pub(super) fn in_one_language() -> Step {
    setting(|story| story.twin = None)
}

/// These words are a library's, or names to type, and so they are the same in every language.
pub(super) fn untranslated(words: &'static str) -> Step {
    setting(move |story| story.twin.iter_mut().for_each(|twin| twin.supply(&words)))
}

pub(super) fn no_model() -> Step {
    setting(|story| story.policy.has_model = false)
}

/// From here on, a message is sent only by a step that says so.
pub(super) fn slow_chat() -> Step {
    setting(|story| story.chat_is_prompt = false)
}

pub(super) fn chat_catches_up() -> Step {
    all([setting(|story| story.chat_is_prompt = true), after(ATTEMPT_PAUSE)])
}

pub(super) fn after(span: Duration) -> Step {
    all([setting(move |story| story.now = story.now + span), input(Input::Wake)])
}

pub(super) fn after_hours(hours: u64) -> Step {
    after(Duration::from_hours(hours))
}

/// Every field is filled in, and the title is "Export orders".
pub(super) fn params(kind: RequestKind) -> Params {
    let mut params = Params::new(kind, "Export orders", Default::default());
    for field in request_form(&params, Language::default()).fields {
        params.fields.entry(field.name).or_insert(format!("Typed under {}.", field.label));
    }
    params
}

pub(super) fn request(by: User, params: Params) -> Step {
    input(Input::Start(params.start(by.origin())))
}

pub(super) fn requested() -> Step {
    request(REQUESTER, params(RequestKind::Feat))
}

pub(super) fn requested_at_terminal() -> Step {
    request(OPERATOR, params(RequestKind::Feat))
}

pub(super) fn answer(by: User, gate: &str, revision: u32, choice: &str) -> Answer {
    let ticket =
        Ticket { workflow: id(), gate: gate.into(), revision: Revision(revision), digest: None };
    Answer { by: by.caller(), ticket, choice: choice.into(), pick: None, values: [].into() }
}

pub(super) fn choose(by: User, gate: &str, revision: u32, choice: &str) -> Step {
    input(Input::Answer(answer(by, gate, revision, choice)))
}

pub(super) fn accept(by: User, revision: u32) -> Step {
    choose(by, "draft", revision, "accept")
}

pub(super) fn submit(by: User, choice: &str, revision: u32, (field, text): (&str, &str)) -> Step {
    let values = [(field.into(), text.into())].into();
    input(Input::Answer(Answer { values, ..answer(by, "draft", revision, choice) }))
}

pub(super) fn revise(revision: u32, feedback: &str) -> Step {
    submit(REQUESTER, "revise", revision, ("feedback", feedback))
}

pub(super) fn edit(revision: u32, section: &str, text: &str) -> Step {
    submit(REQUESTER, "edit", revision, (section, text))
}

pub(super) fn pick(choice: &str, number: u64) -> Step {
    let pick = Some(number.to_string());
    let answer = Answer { pick, ..answer(REQUESTER, "similar", 1, choice) };
    all([input(Input::Answer(answer)), no_code_for_a_feature()])
}

pub(super) fn says(by: User, text: &str) -> Step {
    input(Input::Wrote(ChatMessage::direct(by.caller(), text.into())))
}

/// In the thread, without a mention.
pub(super) fn chats(by: User, text: &str) -> Step {
    let message = ChatMessage::direct(by.caller(), text.into());
    input(Input::Wrote(ChatMessage { to: Addressee::Anyone, ..message }))
}

pub(super) fn cancel(by: User) -> Step {
    input(Input::Cancel(by.caller()))
}

pub(super) fn retry(by: User) -> Step {
    input(Input::Retry(by.caller()))
}

fn reported(key: &str, result: Result<Output, Failure>, give_up: bool) -> Step {
    let key = key.to_owned();
    Box::new(move |story| story.send(story.report(&key, result.into(), give_up)))
}

pub(super) fn done(key: &str, output: impl OutputValue) -> Step {
    reported(key, Ok(Output::new(output)), false)
}

/// An attempt fails, and another is due after [`ATTEMPT_PAUSE`].
pub(super) fn fails(key: &str, kind: FailureKind) -> Step {
    reported(key, Err(Failure::new(kind, CAUSE.into())), false)
}

pub(super) fn given_up(key: &str, kind: FailureKind) -> Step {
    reported(key, Err(Failure::new(kind, CAUSE.into())), true)
}

pub(super) fn delivered(key: &'static str) -> Step {
    Box::new(|story| story.deliver(key, false))
}

pub(super) fn reply(text: impl ToString) -> Reply {
    Reply { text: text.to_string(), truncated: false }
}

pub(super) fn document_read(path: &str, headings: &[&str]) -> Step {
    let headings: Vec<_> = headings.iter().map(|heading| heading.to_string()).collect();
    let text = headings.iter().map(|heading| format!("## {heading}\n")).collect();
    let document = Document { path: path.into(), text, headings, shortened: false };
    done("glossary", Some(document))
}

pub(super) fn glossary_read(headings: &[&str]) -> Step {
    document_read("ENCYCLOPEDIA.md", headings)
}

pub(super) fn contexts_reply(names: &[&str]) -> Value {
    let context =
        |name| json!({ "name": name, "confidence": 0.9, "reason": "Why.", "definition": "Entry." });
    let contexts: Vec<_> = names.iter().map(context).collect();
    json!({ "summary": "An export.", "contexts": contexts, "search_terms": ["export"] })
}

pub(super) fn contexts_named(names: &[&str]) -> Step {
    done("contexts", reply(contexts_reply(names)))
}

/// Text search finds the odd numbers likely.
pub(super) fn shortlisted(numbers: &[u64]) -> Step {
    let candidate = |&number: &u64| Candidate {
        issue: issue(number),
        title: "Older".into(),
        excerpt: String::new(),
        open: true,
        likely: number % 2 == 1,
    };
    all([done("shortlist", Vec::from_iter(numbers.iter().map(candidate))), no_code_for_a_feature()])
}

/// Few stories of a feature are about its code, so a search that is due finds nothing.
fn no_code_for_a_feature() -> Step {
    Box::new(|story| {
        let is_due = matches!(story.events().last(), Some(SpecEvent::CodeDue {}));
        match story.running_key(|key| key == "code").filter(|_| is_due) {
            Some(key) => done(&key, Vec::<Excerpt>::new())(story),
            None => Ok(()),
        }
    })
}

/// The steps up to a shortlist of these issues.
pub(super) fn researched(shortlist: &[u64]) -> Step {
    all([glossary_read(&["Billing"]), contexts_named(&["Billing"]), shortlisted(shortlist)])
}

pub(super) fn judged(verdicts: &[(u64, &str)]) -> Step {
    let judgement =
        |&(n, verdict): &_| json!({ "number": n, "verdict": verdict, "reason": "Why." });
    let issues = Vec::from_iter(verdicts.iter().map(judgement));
    all([done("judge", reply(json!({ "issues": issues }))), no_code_for_a_feature()])
}

/// A reply that fits a draft's schema: these fields, a title, and nothing in the others.
pub(super) fn draft_written(fields: Value) -> Step {
    Box::new(move |story| {
        let mut draft = story.model_call("draft").schema["properties"].clone();
        for field in draft.as_object_mut().unwrap().values_mut() {
            *field = if field["type"] == "array" { json!([]) } else { json!("") };
        }
        draft["title"] = json!("Export orders");
        draft.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        done("draft", reply(draft))(story)
    })
}

/// Up to a draft that says "Take N.", by way of research that finds nothing if that is still due.
pub(super) fn drafted(take: u32) -> Step {
    Box::new(move |story| {
        if story.run.running().values().any(|key| *key == "glossary") {
            researched(&[])(story)?;
        }
        no_code_for_a_feature()(story)?;
        draft_written(json!({ "about": format!("Take {take}.") }))(story)
    })
}

/// From nothing to a running create.
pub(super) fn ordered() -> Step {
    all([requested(), drafted(1), accept(REQUESTER, 1)])
}

/// From a request to a first draft that stands in this relation to issue 7.
pub(super) fn drafted_with_relation(choice: &str) -> Step {
    all([researched(&[7]), judged(&[(7, "related")]), pick(choice, 7), drafted(1)])
}

pub(super) fn created(number: u64) -> Step {
    done("create", CreatedIssue { issue: issue(number), dropped: Vec::new() })
}

/// The work is given up because `github` is down, or refuses our credential.
pub(super) fn meets_outage(key: &str, kind: FailureKind) -> Step {
    let (key, failure) =
        (key.to_owned(), Failure::new(kind, CAUSE.into()).because_of(Outage::Access));
    Box::new(move |story| {
        let recheck_with = Some("github".into());
        let outage = |report| Report { give_up: true, recheck_with, ..report };
        story.send(story.report_with(&key, Err(failure).into(), outage))
    })
}

/// For a process that has been running all along.
pub(super) fn is_ready(service: &str) -> Step {
    input(Input::Recheck(Readiness {
        service: service.into(),
        is_up: true,
        started_at: Timestamp(0),
    }))
}

pub(super) fn restored() -> Step {
    let restore = |story: &mut Story| story.restored_at = Some(story.now + Duration::from_mins(1));
    all([setting(restore), after(Duration::from_mins(2))])
}

/// Another workflow has the claim from now on, or with `false` has ended.
pub(super) fn rival_holds(claim: &'static str, is_held: bool) -> Step {
    setting(move |story| {
        story.holders =
            is_held.then(|| (claim.into(), id().child(9, story.now))).into_iter().collect()
    })
}

pub(super) fn others_spent(account: &'static str, usd: u64) -> Step {
    setting(move |story| {
        story.ledger = [(account.into(), Spent { money: Money(usd * 1_000_000), tokens: 0 })].into()
    })
}

/// An open pull request of someone else's, but for these fields.
pub(super) fn listed(fields: Value) -> Listed {
    let mut pull = json!({
        "number": 1, "title": "", "body": "", "url": "", "state": "open", "author": "",
        "ours": false, "outsider": false, "labels": [], "assignees": [], "draft": false,
        "created_at": "", "updated_at": "",
    });
    pull.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(pull).unwrap()
}

pub(super) fn pull_viewed(key: &str, fields: Value, diff: &str) -> Step {
    done(
        key,
        PullView { pull: listed(fields), files: Vec::new(), diff: diff.into(), truncated: false },
    )
}
