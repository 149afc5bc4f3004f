//! What a script is given and gives, and what happens when it is cut off.

use rustix::process::Signal;

use super::*;

/// No repository, and no config but the one that does without bubblewrap.
fn bare() -> Site {
    let site = Site::new(crate::BINARY);
    site.write("tollgate.toml", "sandbox.kind = \"none\"\n");
    site
}

fn script(site: &Site, keys: &str, result: &str) {
    define(site, &format!("[steps.last]\nafter = \"start\"\nbody = \"script\"\n{keys}"), result);
}

#[tokio::test]
async fn values_stay_data_and_those_that_cannot_be_passed_are_refused() {
    let site = bare();
    let keys = r#"run = '''ls -A; printf '%s|' "$#" "$1" "$VALUE"; grep -sc VALUE= /proc/$PPID/environ; true'''
        args = ["{{ value }}"]
        env = { VALUE = "{{ value }}" }
        [inputs.value]"#;
    script(&site, keys, "last");
    let touch = format!("touch {}/ran", site.folder().display());
    let value = format!("-n '; {touch}; \"$({touch})\" `{touch}`\n* {{{{ 7 * 7 }}}} 결제");
    let printed = result_of(&site, "own", &["--input", &format!("value={value}")]).await;
    let supervisors_variables = if cfg!(target_os = "linux") { "0" } else { "" };
    assert_eq!(printed, format!("1|{value}|{value}|{supervisors_variables}"));
    assert!(!site.folder().join("ran").exists() && held_in(&site, "spare").is_empty());

    for (value, problem) in [
        (r"'a\\u0000b'", "variable VALUE holds a NUL"),
        ("'x' * 65000 ~ 'x' * 65000", "variable VALUE is over the limit of 120 KB"),
    ] {
        script(&site, &format!("run = 'true'\nenv.VALUE = \"{{{{ {value} }}}}\""), "last");
        site.run(&RUN).await.exits(1).shows(problem);
    }
}

#[tokio::test]
async fn what_it_prints_comes_whole_or_the_step_fails_and_says_why() {
    let site = bare();
    script(&site, "run = 'yes | head -c 2000000 | xargs printf %s'", "last | length");
    assert_eq!(result_of(&site, "own", &[]).await, 1_000_000);
    for (keys, problem) in [
        ("run = 'yes | head -c 1048577'", "printed over the limit of 1 MB"),
        ("run = 'echo $((6 * 7)) rows; echo No luck >&2; exit 3'", "status 3. It said: No luck"),
        ("run = 'sleep 600'\ntimeout = '1s'", "time limit of 1 s"),
    ] {
        script(&site, keys, "last");
        site.run(&RUN).await.exits(1).shows(problem);
    }
    assert_has(&site.export().await, &["42 rows"]);
}

#[tokio::test]
async fn after_a_kill_only_an_idempotent_one_is_repeated_unasked() {
    for idempotent in [true, false] {
        let (site, _agent) = sandboxed_site().await;
        let run = "cd $OUTSIDE; [ -e runs ] && pause=0; echo ran >>runs; sleep ${pause:-600}";
        script(&site, &format!("run = '{run}'\nidempotent = {idempotent}"), "last");
        run_until(&site, "runs").await.end_by(Signal::KILL).await;
        if !idempotent {
            site.run(&["resume"]).await.exits(1).shows("must not run twice");
            assert_eq!(written(&site, "runs"), "ran\n");
        }
        site.run_with(&["resume"], if idempotent { "" } else { "retry\n" }).await.exits(0);
        assert_eq!(written(&site, "runs"), "ran\nran\n");
        assert!(held_in(&site, "spare").is_empty());
    }
}

#[tokio::test]
async fn a_clean_stop_lets_one_that_must_not_run_twice_end() {
    let (site, _agent) = sandboxed_site().await;
    let run = "cd $OUTSIDE; echo began >>runs; sleep 2; echo ended >>runs";
    script(&site, &format!("run = '{run}'\nidempotent = false"), "last");
    run_until(&site, "runs").await.end_by(Signal::INT).await.exits(130);
    assert_eq!(written(&site, "runs"), "began\nended\n");
    assert_eq!(site.workflows().await[0]["status"], "completed");
}

#[tokio::test]
async fn one_that_must_not_run_twice_is_not_retried_after_its_time_limit() {
    let (site, _agent) = sandboxed_site().await;
    let keys = "run = 'echo ran >>$OUTSIDE/runs; sleep 600'\nidempotent = false\ntimeout = '1s'";
    script(&site, keys, "last");
    site.run(&RUN).await.exits(1).shows("must not run twice");
    assert!(written(&site, "runs").lines().count() <= 1);
}
