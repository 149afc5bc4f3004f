//! What a stored environment saves, in a React application with its real packages. It needs
//! bubblewrap, npm and npm's registry.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio::time::sleep;
use tollgate_rig::measure::{load_1m, round};
use tollgate_rig::{Process, Site};

const MANIFEST: &str = r#"{ "dependencies": { "react": "18.3.1", "react-scripts": "5.0.1" } }"#;
const TIME_LIMIT: Duration = Duration::from_mins(10);

const AGENT: &str = r#"
if [ $TOLLGATE_STAGE = plan ]; then echo Greet. >.workspace/plan.md; exit; fi
date +%s.%N >src/started.txt
test -d node_modules/react && find node_modules -type f | wc -l >src/files.txt
"#;

pub(crate) async fn environments() {
    let mut site =
        Site::under(Path::new(env!("CARGO_TARGET_TMPDIR")), env!("CARGO_BIN_EXE_tollgate"));
    site.set_env("NODE_OPTIONS", "--use-openssl-ca");
    site.write("package.json", MANIFEST);
    let locking = site.start_program("npm", &["install", "--package-lock-only", "--no-audit"]);
    locking.finish().await.exits(0);
    site.commit(&[(".gitignore", "node_modules\n"), ("src/index.js", "// The shop.\n")]).await;

    let runs =
        [("cold", 0), ("first", 10_240), ("warm", 10_240), ("warm", 10_240), ("warm", 10_240)];
    let titles = ["Greet people", "Refund orders", "Print labels", "Count stock", "Send invoices"];
    // Issues and pull requests share their numbers.
    for ((name, limit_mb), title, issue) in itertools::izip!(runs, titles, (1..).step_by(2)) {
        let config = format!(
            "storage.environments_mb = {limit_mb}\n\
             agents.default = {{ kind = 'command', command = {} }}\n\
             repos = [{{ name = 'shop', forge = 'local', setup = ['npm ci --no-audit'], checks = ['true'] }}]",
            json!(["sh", "-c", AGENT])
        );
        site.write("tollgate.toml", config);
        site.run_with(&["request", "feat", title], "accept\n").await.exits(0);
        deliver(&site, name, &issue.to_string()).await;
    }
}

async fn deliver(site: &Site, name: &str, issue: &str) {
    let (began, mut process) = (Instant::now(), site.start(&["deliver", issue]));
    prints(&process, "Type one of").await;
    let to_plan_s = round(began.elapsed().as_secs_f64());
    let approved_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    process.type_in("approve\n").await;
    process.finish().await.exits(0);

    let number = async |path: &str| -> f64 {
        site.git(&["show", &format!("feat/issue/{issue}:{path}")]).await.trim().parse().unwrap()
    };
    let records = site.records().await;
    let last = |event: &str| {
        let has_it =
            |it: &&Value| it["events"].as_array().unwrap().iter().any(|it| it["name"] == event);
        records.iter().rfind(has_it).unwrap()["at"].as_f64().unwrap()
    };
    println!(
        "{}",
        json!({
            "phase": "environments",
            "run": name,
            "files": number("src/files.txt").await,
            "to_plan_s": to_plan_s,
            "approval_to_agent_s": round(number("src/started.txt").await - approved_at),
            "round_of_checks_s": round((last("delivery.checked") - last("delivery.checks_ordered")) / 1e3),
            "load_1m": load_1m(),
        })
    );
}

/// An installation takes longer than a test would wait.
async fn prints(process: &Process, text: &str) {
    let (began, printed) = (Instant::now(), || process.stdout() + &process.stderr());
    while !printed().contains(text) {
        assert!(began.elapsed() < TIME_LIMIT, "{}", printed());
        sleep(Duration::from_millis(10)).await;
    }
}
