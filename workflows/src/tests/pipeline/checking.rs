//! Every mistake in a template is pointed at.

use super::*;
use crate::pipeline::schema::Schema;
use crate::pipeline::{BUILT_IN, json_schema};

/// The mistake is on the last line.
#[track_caller]
fn assert_found(top: &str, steps: &str, words: &str) {
    let text = text(top, steps);
    let findings = Template::read("p", &text).expect_err(&text);
    let found = findings.iter().find(|it| it.problem.contains(words));
    assert_eq!(found.map(|it| it.line), Some(text.lines().count()), "{words}: {findings:?}");
}

#[test]
fn a_mistake_in_a_step_is_named_with_its_line() {
    let a = r#"a: after = "start", body = "model", prompt = "x", schema.size = "integer""#;
    for (step, words) in [
        (r#"after = "a", body = "scirpt""#, "no body `scirpt`. Did you mean `script`?"),
        (r#"after = "a", body = "set", vaule = 1"#, "no key `vaule` here. Did you mean `value`?"),
        (r#"after = "a", body = "set""#, "`value` is missing"),
        (r#"after = "a", kind = "foreach""#, "Did you mean `for_each`?"),
        (r#"kind = "trigger", on = "pr_open""#, "no event `pr_open`. Did you mean `pr_opened`?"),
        (r#"kind = "trigger", on = "pr_opened", when = "event.titel""#, "Did you mean `title`?"),
        (r#"kind = "trigger", on = "pr_opened", inputs.x = 1"#, "There is no input `x`"),
        (r#"kind = "trigger", on = "cron", cron = "0 25 * * *""#, "`cron` cannot be read"),
        (r#"kind = "trigger", on = "cron", cron = "0 0 30 2 *""#, "never fire"),
        (
            r#"kind = "trigger", on = "cron", cron = "0 9 * * *", timezone = "Seoul""#,
            "no time zone",
        ),
        (r#"kind = "trigger", on = "webhook""#, "needs `secret_env`"),
        (r#"kind = "trigger", on = "manual""#, "at most one"),
        (r#"after = "b", body = "set", value = 1"#, "wait for each other: b → b"),
        (r#"after = "strat", body = "set", value = 1"#, "Did you mean `start`?"),
        (r#"body = "set", value = 1"#, "never runs"),
        (r#"after = [], kind = "join""#, "never runs"),
        (r#"after = ["a", "start"], body = "set", value = 1"#, "needs kind = \"join\""),
        (r#"after = "a", body = "set", value = "{{ nothing }}""#, "Nothing provides `nothing`"),
        (r#"after = "a", body = "set", value = "{{ a.sise }}""#, "Did you mean `size`?"),
        (r#"after = "a", body = "set", value = "{{ errors.a }}""#, "`errors` has no `a`"),
        (r#"after = "start", body = "set", value = "{{ a }}""#, "does not come before"),
        (r#"after = "a", body = "set", value = "{{ a""#, "cannot be read"),
        (r#"after = "start", body = "set", value = 1, save = "a""#, "can both write `a`"),
        (r#"after = "a", body = "set", value = 1, save = "event""#, "means something else"),
        (r#"after = "a", body = "script", run = "echo {{ a }}""#, "takes no placeholders"),
        (r#"after = "a", body = "script", run = "x", env = "{{ a }}""#, "names written out"),
        (r#"after = "a", body = "script", run = "x", worktree = "w""#, "no [worktrees.w]"),
        (r#"after = "a", body = "script", run = "x", timeout = 5"#, "has to be a time"),
        (
            r#"after = "a", body = "script", run = "x", retry = { time = 2 }"#,
            "Did you mean `times`?",
        ),
        (
            r#"after = "a", body = "human", show = "x", continue_on_fail = true"#,
            "without an approval",
        ),
        (r#"after = "a", body = "set", value = "{{ a | uper }}""#, "unknown filter"),
        (r#"after = "a", body = "set", value = "{{ 'no_id' | message }}""#, "no message `no_id`"),
        (
            r#"after = "a", kind = "router", routes = [{ when = "a is evn", to = [] }], default = []"#,
            "unknown test",
        ),
        (r#"after = "a", body = "set", value = 1, save = "range""#, "means something else"),
        (r#"after = "a", body = "wait""#, "exactly one of"),
        (r#"after = "a", body = "wait", until = 2027-01-31T09:00:00"#, "has to be a time"),
        (r#"after = "a", body = "comment", text = "x""#, "exactly one of `issue` and `pr`"),
        (r#"after = "a", body = "label", issue = 1, pr = 1, add = ["x"]"#, "exactly one of"),
        (r#"after = "a", body = "comment", pr = 1, text = "x", on = "pr""#, "has `on`"),
        (
            r#"after = "a", body = "model", prompt = "x", schema.x = "text""#,
            "schema cannot be used",
        ),
        (r#"after = "a", kind = "router", routes = []"#, "`default` is missing"),
        (
            r#"after = "a", kind = "router", routes = [], default = "a""#,
            "does not have `b` in its `after`",
        ),
        (r#"after = "a", value = "#, "not TOML"),
    ] {
        assert_found("", &format!("{a}\nb: {step}"), words);
    }
}

#[test]
fn one_mistake_is_one_finding() {
    for (top, step, words) in [
        (r#"inputs.n = { type = "int", default = 1 }"#, "", "Did you mean `integer`?"),
        ("inputs.n.type = \"int\"\nreducers.n = \"sum\"", "", "Did you mean `integer`?"),
        ("inputs.n = {}", r#"a: kind = "trigger", on = "repo_added", inputs = 1"#, "a table"),
        ("", r#"a: after = "start", body = "model", prompt = "x""#, "`schema` is missing"),
    ] {
        let findings = Template::read("p", &text(top, step)).unwrap_err();
        assert!(matches!(&findings[..], [it] if it.problem.contains(words)), "{findings:?}");
    }
}

#[test]
fn a_step_that_nothing_leads_to_is_named() {
    let last = r#"b: after = "a", kind = "join""#;
    assert_found(
        "",
        &format!("a: after = \"start\", kind = \"terminal\"\n{last}"),
        "nothing comes after it",
    );
    let router = r#"a: after = "start", kind = "router", routes = [], default = []"#;
    assert_found("", &format!("{router}\n{last}"), "No route of `a`");
}

#[test]
fn branches_need_a_reducer_only_if_they_can_both_run() {
    let steps = |routes: &str| {
        format!(
            r#"pick: kind = "router", after = "start", {routes}
               a: after = "pick", body = "set", save = "x", value = 1
               b: after = "pick", kind = "join"
               c: after = "b", body = "set", save = "x", value = 2"#
        )
    };
    Template::read(
        "p",
        &text("", &steps(r#"routes = [{ when = "true", to = "a" }], default = "b""#)),
    )
    .unwrap();
    assert_found(
        "",
        &steps(r#"routes = [{ when = "true", to = "a" }], default = ["a", "b"]"#),
        "can both write",
    );
}

#[test]
fn no_way_leads_past_a_gate_that_was_rejected() {
    let gate = r#"ask: after = "start", body = "human", show = "x", on_reject = "continue""#;
    assert_found(
        "",
        &format!("{gate}\nb: after = \"ask\", body = \"post\", text = \"x\""),
        "Put a router",
    );
    let steps = r#"build: after = "start", body = "set", value = 1
        pick: after = "ask", kind = "router", routes = [{ when = "ask.approved", to = "b" }], default = []
        b: kind = "join", after = ["pick", "build"], body = "post", text = "x""#;
    assert_found("", &format!("{gate}\n{steps}"), "`build` leads here whatever");
    Template::read("p", &text("", &format!("{gate}\n{}", steps.replace(", \"build\"]", "]"))))
        .unwrap();
}

#[test]
fn a_worktree_is_not_shared_in_a_way_that_depends_on_timing() {
    let script = r#"after = "start", body = "script", run = "x", worktree = "w""#;
    assert_found(
        "worktrees.w.writable = true",
        &format!("a: {script}\nb: {script}"),
        "one after the other",
    );
    let each = format!("a: {script}, kind = \"for_each\", items = \"[1]\"");
    assert_found("worktrees.w.writable = true", &each, "parallel = 1");
    assert_found("worktrees.w.pr = \"{{ item }}\"", &each, "cannot depend on the item");
}

#[test]
fn a_call_of_another_pipeline_is_checked_against_that() {
    let mut policy = Policy::default();
    install(&mut policy, "other", &text("inputs.size = {}", ""));
    install(
        &mut policy,
        "once",
        &text("", r#"a: after = "start", body = "script", run = "x", idempotent = false"#),
    );
    install(&mut policy, "gated", &text("", r#"a: after = "start", body = "human", show = "x""#));
    install(
        &mut policy,
        "between",
        &text("", r#"a: after = "start", body = "pipeline", pipeline = "gated""#),
    );
    for (keys, words) in [
        (r#"pipeline = "once", retry.times = 1"#, "would get round that"),
        (r#"pipeline = "between", continue_on_fail = true"#, "would get round that"),
        (r#"pipeline = "othre""#, "Did you mean `other`?"),
        (r#"pipeline = "other""#, "`size` (string) has to be given"),
        (r#"pipeline = "other", inputs = { size = 1, colour = 2 }"#, "no input `colour`"),
    ] {
        let template = Template::read(
            "p",
            &text("", &format!("a: after = \"start\", body = \"pipeline\", {keys}")),
        );
        let findings = template.unwrap().check_calls(&policy.pipelines);
        assert!(findings[0].problem.contains(words) && findings[0].line == 6, "{findings:?}");
    }
}

#[test]
fn the_built_in_templates_pass_the_check_and_the_json_schema() {
    let validator = Schema::new(json_schema()).unwrap();
    let fits = |text: &str| validator.check(&toml::from_str(text).unwrap()).is_ok();
    for built_in in BUILT_IN {
        let (name, text) = (built_in.name, &built_in.copy(Default::default()));
        let template = built_in.read().unwrap_or_else(|it| panic!("{name}: {it:?}"));
        assert!(matches!(template.about(), Some(crate::Text::Message { .. })), "{name}");
        let copy = Template::read(name, text).unwrap();
        assert_eq!(copy.about(), Some(template.description().into()), "{name}");
        let korean = crate::Language::from_code("ko").unwrap();
        let copy = Template::read(name, &built_in.copy(korean)).unwrap();
        assert_eq!(copy.description(), korean.plain(&template.about().unwrap()));
        assert!(fits(text), "{name}");
        assert!(!fits(&text.replacen("body =", "bdoy =", 1)), "{name}");
    }
}

proptest::proptest! {
    #![proptest_config(tollgate_cases::cases(64))]

    #[test]
    fn a_template_with_a_line_moved_or_missing_is_judged_without_a_panic(
        which: proptest::sample::Index,
        from: proptest::sample::Index,
        to: Option<proptest::sample::Index>,
    ) {
        let text = which.get(BUILT_IN).copy(Default::default());
        let mut lines = Vec::from_iter(text.lines());
        let line = lines.remove(from.index(lines.len()));
        to.into_iter().for_each(|to| lines.insert(to.index(lines.len()), line));
        for finding in Template::read("p", &lines.join("\n")).err().unwrap_or_default() {
            proptest::prop_assert!((1..=lines.len()).contains(&finding.line));
        }
    }
}
