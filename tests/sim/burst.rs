//! Far more paid calls wait for a slot than the daily cap allows.

use std::time::Duration;

use tokio::time::sleep;
use tollgate_adapters::triggers::announce;
use tollgate_events::run::Person;
use tollgate_workflows::pipeline::{Fact, Installed, Template};

use crate::runner::{self, Run};
use crate::spend::{TOKENS_IN_A_CALL, every_call_is_charged};

const FAN_OUT: &str = r#"
steps.start = { kind = "trigger", on = "message", channel = "C" }
steps.each = { kind = "for_each", after = "start", items = "[1, 2, 3, 4]", body = "model", prompt = "Echo", input = "{{ item }}", schema.echo = "string" }
"#;
const RUNS: u32 = 8;

pub(crate) const EXPECTED: &[&str] = &["crash after a call", "call at the daily cap"];

pub(crate) fn simulate(seed: u64) -> Run {
    let mut policy = runner::policy();
    (policy.pipelines.has_chat, policy.budget.daily.tokens) = (true, 3 * TOKENS_IN_A_CALL);
    let template = Template::read("fan", FAN_OUT).unwrap();
    policy.pipelines.installed.insert("fan".into(), Installed::new(template));
    let mut announced = 0;
    runner::run(seed, true, false, &policy, async |process, engine| {
        while announced < RUNS {
            let fact = Fact::of_message("C", &announced.to_string(), &Person::system(), "Go");
            match announce(engine, fact).await {
                Ok(_) => announced += 1,
                Err(_) => {
                    process.world().inject_faults();
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
        while process.world().is_stormy() {
            sleep(Duration::from_secs(10)).await;
        }
        sleep(Duration::from_mins(10)).await;
        // The work goes on at midnight, and a call that is under way is not charged yet.
        while !engine.log().with_work(None, 1).unwrap().is_empty() {
            sleep(Duration::from_secs(1)).await;
        }
        every_call_is_charged(process, engine);
        true
    })
}
