//! Works out which alerts a channel still lacks, from the markers of those that it has.

use tollgate_workflows::{Text, text};

use super::Alert;

const MAX_RAISED_PER_KIND: usize = 10;
const RAISED: &str = "raised/";
const OVER: &str = "over/";

/// Gives the marker and the text of each. `posted` has the oldest marker first.
pub(super) fn unposted(alerts: &[Alert], mut posted: Vec<String>) -> Vec<(String, Text)> {
    let mut posts = Vec::new();
    for alert in alerts {
        if !is_change(alert, &posted) {
            continue;
        }
        let is_held_back = alert.is_raised && is_capped(kind(&alert.subject), &posted);
        let alert = if is_held_back { &held_back(alert) } else { alert };
        if is_change(alert, &posted) {
            let marker =
                format!("{}{}", if alert.is_raised { RAISED } else { OVER }, alert.subject);
            posted.push(marker.clone());
            posts.push((marker, alert.text.clone()));
        }
    }
    posts
}

fn is_change(alert: &Alert, posted: &[String]) -> bool {
    let is_its = |marker: &&String| marker.split_once('/').is_some_and(|it| it.1 == alert.subject);
    posted.iter().rfind(is_its).is_some_and(|last| last.starts_with(RAISED)) != alert.is_raised
}

fn is_capped(its_kind: &str, posted: &[String]) -> bool {
    let raised = posted.iter().filter_map(|marker| marker.strip_prefix(RAISED));
    raised.filter(|subject| kind(subject) == its_kind).count() >= MAX_RAISED_PER_KIND
}

fn held_back(alert: &Alert) -> Alert {
    let kind = kind(&alert.subject);
    let text = text!(alerts_held_back, count = MAX_RAISED_PER_KIND, kind);
    Alert::raised(format!("more-{kind}"), text)
}

fn kind(subject: &str) -> &str {
    subject.split('/').next().unwrap_or(subject)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markers(alerts: &[Alert], posted: &[&str]) -> Vec<String> {
        let posted = posted.iter().map(|marker| marker.to_string()).collect();
        unposted(alerts, posted).into_iter().map(|(marker, _)| marker).collect()
    }

    #[test]
    fn only_a_change_is_posted() {
        let (down, back) =
            ([Alert::raised("github", Text::default())], [Alert::over("github", Text::default())]);
        assert!(markers(&back, &[]).is_empty());
        assert!(markers(&down, &["raised/github", "over/model"]).is_empty());
        assert_eq!(markers(&back, &["raised/github"]), ["over/github"]);
        assert_eq!(markers(&down, &["raised/github", "over/github"]), ["raised/github"]);
    }

    #[test]
    fn a_part_that_keeps_flapping_falls_silent_and_silences_no_other() {
        let flap =
            [Alert::raised("github", Text::default()), Alert::over("github", Text::default())];
        let mut alerts: Vec<_> = flap.iter().cycle().take(100).cloned().collect();
        alerts.push(Alert::raised("disk", Text::default()));
        let markers = markers(&alerts, &[]);
        assert_eq!(markers[19..], ["over/github", "raised/more-github", "raised/disk"]);
    }
}
