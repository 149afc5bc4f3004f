//! Keeping a pull request's receipt current.

use tollgate_rig::Route;
use tollgate_workflows::effect::NewPull;
use tollgate_workflows::markdown::delimited_receipt;

use super::*;
use crate::forge::harness::{MARKER, assert_refused, receipt};

on!(
    [local, github, gitlab],
    [it_is_added_or_replaced_and_the_marker_stays, what_cannot_be_done_is_refused_for_good]
);

mod hosted {
    use super::*;

    on!([github, gitlab], [edits_around_it_stay_and_the_same_text_is_not_written_again]);
}

fn body(keyword: &str, text: &str) -> String {
    format!("Adds the export.\n\n{keyword} #1\n\n{}\n\n{MARKER}", delimited_receipt(&receipt(text)))
}

async fn it_is_added_or_replaced_and_the_marker_stays(it: Fixture<impl ForgeApi>) {
    let number = it.add_pull().await;
    for (keyword, text) in [("Refs", "## Plan\n\n| a |\n|---|\n| b |"), ("Closes", "Proven.")] {
        it.harness.update(number, text, keyword == "Closes").await.unwrap();
        assert_eq!(it.listed(true, None, &[]).await[0].body, body(keyword, text));
        assert!(it.harness.find_pull().await.is_some());
    }
}

async fn what_cannot_be_done_is_refused_for_good(it: Fixture<impl ForgeApi>) {
    assert_refused(it.harness.update(7, "Proven.", true).await, "7");
    let number = it.add_pull().await;
    let long = "word ".repeat(200_000);
    assert_refused(it.harness.update(number, &long, true).await, "Shorten the rest");
}

async fn edits_around_it_stay_and_the_same_text_is_not_written_again(it: Fixture<impl ForgeApi>) {
    let new = NewPull { body: receipt("- Risk: low"), ..it.origin.new_pull().await };
    let (fake, number) = (it.fake(), it.harness.open(&new).await.unwrap().pull.number);
    let edited = |body: &str| format!("Mine\n\n{body}\n\n## A bot's summary");
    fake.set_pull_body(number, &edited(&fake.pull(number).body).replace('\n', "\r\n"));
    for _ in 0..2 {
        it.harness.update(number, "Proven.", true).await.unwrap();
    }
    let expected = edited(&format!("{}\n\n{MARKER}", delimited_receipt(&receipt("Proven."))));
    assert_eq!(fake.pull(number).body.replace('\r', ""), expected);
    assert_eq!(fake.calls_to(fake.route(Route::UpdatePull)).len(), 1);
}
