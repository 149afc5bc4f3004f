//! The kind of change, the branch's name, the title and the messages, and labels and reviewers.

use proptest::prelude::*;
use tollgate_cases::{cases, text};
use tollgate_events::conventions::CommitRule;

use super::*;
use crate::delivery::{BranchPattern, ChangeKind, check_message, check_title, commit_message};
use crate::markdown::{JOINER, compile};
use crate::{Language, Secrets};

const SECRET: &str = "a-dummy-secret";

fn names(all: &[&str]) -> Vec<String> {
    all.iter().map(|it| it.to_string()).collect()
}

fn recipe(title: &str, rules: &[CommitRule]) -> MessageRecipe {
    MessageRecipe {
        rules: rules.into(),
        kind: "fix".into(),
        reason: CommitReason::Request(title.into()),
        issues: vec![7],
        language: Language::default(),
        earlier: Proposal::default(),
    }
}

/// `¦` stands for the invisible joiner.
fn own_subject(recipe: &MessageRecipe, paths: &[&str]) -> String {
    let file = |path: &&str| TouchedFile { path: path.to_string(), action: FileAction::Modified };
    let message =
        commit_message(recipe, &Proposal::default(), &Vec::from_iter(paths.iter().map(file)));
    message.lines().next().unwrap().replace(JOINER, "¦")
}

fn judged(message: &str, rules: &[CommitRule]) -> Result<String, String> {
    let secrets = Secrets::new([("TOKEN".into(), SECRET.into())]);
    check_message(message, &recipe("", rules), &secrets).map_err(|reason| english(&reason))
}

fn read_as(title: &str, labels: &[&str], issue_type: Option<&str>) -> Step {
    let (title, body, labels) = (title.into(), String::new(), names(labels));
    let issue = Issue { at: issue(7), title, body, labels, open: true };
    let read = done("issue", TypedIssue { issue, issue_type: issue_type.map(String::from) });
    all([set_up(), deliver(APPROVER), read])
}

fn with_pattern(source: &'static str) -> Step {
    configured(move |repo| repo.work.branch = Some(BranchPattern::new(source).unwrap()))
}

fn proposing(key: &str, commit: &str, title: Verdict, message: Verdict) -> Step {
    built_on(key, CodeResult { title, message, ..code(change(commit, &[SOURCE]), "") })
}

fn repair_recipe(story: &Story) -> MessageRecipe {
    let Effect::Sandbox(SandboxCall::WriteCode(call)) = story.job("repair").effect else {
        panic!()
    };
    call.message
}

#[test]
fn the_kind_follows_what_the_issue_says_of_itself() {
    for (title, labels, issue_type, kind) in [
        ("Totals", &["type: bug"][..], None, "fix"),
        ("Totals", &["kind/bug", "enhancement"], None, "fix"),
        ("Totals", &["🐛 버그"], None, "fix"),
        ("Totals", &["Type::Tech Debt"], None, "refactor"),
        ("Totals", &[":memo: documentation"], Some("Task"), "docs"),
        ("Totals", &[], Some("Bug"), "fix"),
        ("docs(api): totals", &["enhancement"], None, "docs"),
        ("🐛 [iOS][Bug Report] Totals", &[], None, "fix"),
        ("[리팩토링] 합계", &[], None, "refactor"),
        ("Fix the totals", &[], None, "fix"),
        ("docs: totals", &["bug"], None, "fix"),
        (
            "Fixtures: add a bug",
            &["not a bug", "wontfix", "area/docs", "needs tests"],
            None,
            "feat",
        ),
    ] {
        let asked = given([in_one_language(), read_as(title, labels, issue_type)]).preparation();
        assert_eq!(
            (&*asked.kind, asked.branch),
            (kind, format!("{kind}/issue/7")),
            "{title} {labels:?}"
        );
    }
}

#[test]
fn a_pattern_names_the_branch() {
    let pattern = "team/{{ type }}/{{ number }}-{{ slug }}";
    let story = given([with_pattern(pattern), read_as("[Bug] Totals are off!", &[], None)]);
    assert_eq!(story.preparation().branch, "team/fix/7-totals-are-off");
    for (source, number, title, name) in [
        (pattern, Some(7), "주문 내보내기", "team/feat/7-change-582ecd"),
        (pattern, None, "Dark mode", "team/feat/dark-mode"),
        ("feature/#{{ number }}-{{ slug }}", None, "Dark mode", "feature/dark-mode"),
        ("feature/{{ number }}", None, "Dark mode", "feature/dark-mode"),
        ("feature/{{ number + 1000 }}", None, "Dark mode", "feature/1000"),
    ] {
        let named = BranchPattern::new(source).unwrap().name(ChangeKind::Feat, number, title);
        assert_eq!(named.as_deref(), Some(name));
    }
}

#[test]
fn a_pattern_that_gives_no_name_is_refused() {
    for source in
        ["", "{{ title }}", "{{ number", "a b/{{ number }}", "{{ number }}.lock", "/x", "-x"]
    {
        assert!(BranchPattern::new(source).is_err(), "{source}");
    }
    for source in ["feature/{number}", "{{ type }}/${number}", "{type}/{{ number }}", "main"] {
        assert!(BranchPattern::new(source).unwrap_err().contains("`{{ number }}`"), "{source}");
    }
}

#[test]
fn the_hosts_subject_is_conventional_whatever_the_title() {
    for (title, subject) in [
        ("Export orders.", "fix: export orders"),
        ("Fix(API)!: Totals are off", "fix(API)!: totals are off"),
        ("[FE] [Bug]: Totals", "fix: [FE] Totals"),
        ("SHOP-123 totals are wrong", "fix: `SHOP-123` totals are wrong"),
        ("OrderService fails", "fix: `OrderService` fails"),
        ("TOTALS ARE OFF", "fix: totals are off"),
        ("CSV를 내보내기", "fix: `CSV`를 내보내기"),
        ("#99 is slow for @kim [skip ci]", "fix: ¦#99 is slow for @¦kim (skip ci)"),
        ("bug: ...", "fix: update export.rs"),
    ] {
        assert_eq!(own_subject(&recipe(title, &[]), &[SOURCE]), subject);
    }
    let long = own_subject(&recipe(&"Totals are off ".repeat(20), &[]), &[]);
    assert!(long.ends_with(" off…") && long.chars().count() <= 100, "{long}");
}

#[test]
fn the_hosts_subject_follows_the_repositorys_rules() {
    use CommitRule::*;
    let rules = [
        Types(names(&["Feature", "Bugfix"])),
        Scopes(names(&["web", "api"])),
        NeedsScope,
        UpperCaseStart,
        MaxHeader(30),
    ];
    let subject =
        own_subject(&recipe("fix(cart): totals are off by one", &rules), &["apps/api/src/a.rs"]);
    assert_eq!(subject, "Bugfix(api): Totals are off…");
}

#[test]
fn a_later_subject_names_the_files_and_the_reason() {
    let after = |concern| {
        repair_recipe(&given([
            approved(),
            published(""),
            polled(pull_state(State::Open, &[concern])),
            built_on("sync", in_sync(change("c1", &[]))),
        ]))
    };
    assert_eq!(own_subject(&after("ci/c1"), &[SOURCE]), "fix: update export.rs to pass CI");
    let korean =
        MessageRecipe { language: Language::from_code("ko").unwrap(), ..after("review/1") };
    let subject = own_subject(&korean, &["a.rs", "b.rs", "c.rs", "d.rs", "e.rs"]);
    assert_eq!(subject, "fix: 리뷰를 반영해 a.rs, b.rs, c.rs 외 2개 파일 수정");
}

#[test]
fn a_proposal_with_an_effect_is_refused_with_the_reason() {
    for (message, reason) in [
        ("Add it\n\nFixes #8", "close an issue"),
        ("fix: #8 is slow", "close an issue"),
        ("signed-off-by: Kim <kim@example.com>", "trailer"),
        ("Add it [CI SKIP]", "skip CI"),
        ("Add it\n\nskip-checks: true", "skip CI"),
        ("fixup! Add it", "fix-up"),
        ("Add it \u{1b}[2J", "control characters"),
        ("Add \u{202e}ti", "control characters"),
        (&format!("Use {SECRET}"), "secrets"),
    ] {
        let refusal = judged(message, &[]).unwrap_err();
        assert!(refusal.contains(reason) && !refusal.contains(SECRET), "{message}: {refusal}");
    }
    assert!(check_title("Add it\n\nNow", &recipe("", &[]), &Secrets::default()).is_err());
}

#[test]
fn a_proposal_has_to_meet_only_the_rules_that_the_repository_has() {
    use CommitRule::*;
    for (rule, bad, good) in [
        (Conventional, "Add it.", "feat(a)!: add it"),
        (Types(names(&["fix"])), "feat: add it", "fix: add it"),
        (Scopes(names(&["a", "b"])), "fix(a/c): add it", "fix(a, b): add it"),
        (NeedsScope, "fix: add it", "fix(a): add it"),
        (MaxHeader(8), "fix: 🎉🎉", "fix: 추가함"),
        (LowerCaseStart, "fix: API docs", "fix: `API` docs"),
        (AllLowerCase, "fix: add CSV", "fix: add `CSV`"),
        (NoFullStop, "fix: add it.", "fix: add it..."),
        (MaxBodyLine(5), "fix: add it\nBecause", "fix: add it\n\nWhy"),
        (NeedsBody, "fix: add it\n\nRefs #7", "fix: add it\n\nWhy"),
    ] {
        assert!(judged(bad, &[]).is_ok(), "{bad}");
        let rules = [rule];
        assert!(judged(bad, &rules).is_err(), "{bad}");
        assert_eq!(judged(good, &rules).as_deref(), Ok(good));
    }
}

#[test]
fn an_accepted_message_names_the_issue_once_and_has_no_effect() {
    let message = judged("Fix UTF-8 in `@scope/csv`\nIt was cut.\n\nCloses #7", &[]).ok();
    let whole = commit_message(&recipe("", &[]), &Proposal { title: None, message }, &[]);
    assert_eq!(whole.replace(JOINER, "¦"), "F¦ix UTF-8 in `@¦scope/csv`\n\nIt was cut.\n\nRefs #7");
}

#[test]
fn an_everyday_message_is_mended_rather_than_refused() {
    for (written, used) in [
        ("build: bump @types/node", "build: bump @¦types/node"),
        ("fix: add it\n\nWhy.\n\nCo-Authored-By: Bot <bot@example.com>", "fix: add it\n\nWhy."),
        ("fix: add it\n\nSigned-off\u{200d}-by: Bot <bot@example.com>", "fix: add it"),
        (
            "fix: add it\n\nThe well-known total was off.",
            "fix: add it\n\nThe well-known total\nwas off.",
        ),
    ] {
        let message = Some(judged(written, &[CommitRule::MaxBodyLine(20)]).unwrap());
        let whole = commit_message(&recipe("", &[]), &Proposal { title: None, message }, &[]);
        assert_eq!(whole.replace(JOINER, "¦"), format!("{used}\n\nRefs #7"));
    }
}

#[test]
fn the_agent_is_shown_the_rules_their_sources_and_the_latest_subjects() {
    let conventions = Conventions {
        rules: vec![CommitRule::MaxHeader(50)],
        sources: [("CONTRIBUTING.md".into(), "Name the ticket.".into())].into(),
        subjects: names(&["SHOP-1 Add carts"]),
    };
    let read = read_as("Export orders", &[], None);
    given([
        read,
        prepared_under(conventions, |_| {}),
        wrote("plan", PLAN, ""),
        approve(APPROVER, 1),
    ])
    .then_prompts("implement", "`.workspace/title.txt`")
    .then_prompts("implement", "- The first line may have at most 50 characters.")
    .then_prompts("implement", "Name the ticket.")
    .then_prompts("implement", "SHOP-1 Add carts");
}

#[test]
fn a_proposal_lasts_for_its_round_and_no_longer() {
    let proposed = || Ok(Some("Export as CSV\n\nFor sheets.".to_owned()));
    let story = given([
        approved(),
        proposing("implement", "c0", Ok(None), proposed()),
        checked("c0", false),
    ]);
    assert_eq!(Ok(repair_recipe(&story).earlier.message), proposed());
    let story = story.when(all([
        proposing("repair", "c1", Ok(None), proposed()),
        checked("c1", true),
        pushed(),
    ]));
    assert_eq!(story.new_pull().title, "Export as CSV");
    let story = story.when(all([
        opened(false),
        polled(pull_state(State::Open, &["review/1"])),
        built_on("sync", in_sync(change("c1", &[]))),
    ]));
    assert_eq!(repair_recipe(&story).earlier, Proposal::default());
}

#[test]
fn a_refused_title_is_reported_and_the_hosts_is_used() {
    let refused = proposing("implement", "c1", Err(text!(proposal_skips_ci)), Ok(None));
    let story =
        given([approved(), refused]).then_tells("title for the pull request. It would skip CI.");
    assert_eq!(
        story.when(all([checked("c1", true), pushed()])).new_pull().title,
        "feat: export orders"
    );
}

#[test]
fn labels_and_reviewers_follow_the_pull_request_and_cannot_lose_it() {
    let opened = || {
        given([
            planning_in(|it| {
                it.pull_template = Some("/label ~Bot ~\"to do\"\n/reviewer @lee".into())
            }),
            configured(|repo| {
                (repo.work.pulls.labels, repo.work.pulls.reviewers) =
                    (names(&["bot"]), names(&["kim"]))
            }),
            wrote("plan", PLAN, ""),
            approve(APPROVER, 1),
            published(""),
        ])
    };
    let Effect::Forge(ForgeCall::RequestReview(call)) = opened().job("review_request").effect
    else {
        panic!()
    };
    assert_eq!(
        (call.number, call.labels, call.reviewers),
        (8, names(&["bot", "to do"]), names(&["kim", "lee"]))
    );
    for end in [
        done("review_request", vec![text!(forge_no_such_account)]),
        given_up("review_request", FailureKind::Permanent),
    ] {
        opened()
            .when(end)
            .then_tells("lacks some of its labels")
            .then_runs(&[])
            .then_polls(&["poll"]);
    }
}

proptest! {
    #![proptest_config(cases(256))]

    #[test]
    fn any_title_gives_a_short_conventional_subject_and_a_branch(
        title in prop_oneof![text(), r"(\[|\]|Bug|fix|\(|\)|!|: |#1|@a|\.| |A|ß|결제|skip ci){0,40}"],
    ) {
        static FORM: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| compile(r"^fix(\([^()]+\))?!?: ([^\s\p{Lu}].*)?[^\s.]$"));
        let subject = own_subject(&recipe(&title, &[]), &[SOURCE]);
        prop_assert!(FORM.is_match(&subject) && subject.encode_utf16().count() <= 100, "{subject:?}");
        prop_assert!(!subject.contains("[skip ci]") && !subject.contains("fix: #1"), "{subject:?}");
        let pattern = BranchPattern::new("{{ number }}-{{ slug }}").unwrap();
        prop_assert!(pattern.name(ChangeKind::Fix, None, &title).is_some_and(|name| name.is_ascii()));
    }
}
