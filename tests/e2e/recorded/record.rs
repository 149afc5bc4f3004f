//! Makes the recording of the current format.

use std::fs::{self, File};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use rustix::process::Signal;
use tollgate_events::FORMAT;
use tollgate_fakes::model::Reply;
use tollgate_fakes::slack::REQUESTER;
use tollgate_rig::{Setup, World};

use super::scene::{Request, Scene};
use super::{ARCHIVE, EXPORT, SCENE, folder};
use crate::{seed_similar, served};

#[tokio::test]
#[ignore = "it overwrites a recording: see tests/recorded/README.md"]
async fn record_the_current_format() {
    let mut world =
        served(Setup { more: "[gates]\nexpire_after = \"1s\"", ..Setup::default() }).await;
    let mut requests = Vec::new();
    for user in [Some("U0EXPIRED"), None] {
        requests.push(leave(&world, user, &["reopen", "accept"]).await);
    }
    while world.site.events("run.gate_expired").await.len() < 2 {
        world.site.rests().await;
    }
    world.site.rests().await;

    // The other gates must still be open when the recording is played.
    world.reconfigure("\"1s\"", "\"100years\"\n[budget]\nrequest_usd = 0.0001");
    world.crash().await;
    requests.push(leave(&world, None, &["continue", "accept"]).await);
    world.site.rests().await;
    world.reconfigure("0.0001", "10");
    world.crash().await;
    for user in [Some("U0DRAFT"), None] {
        requests.push(leave(&world, user, &["accept"]).await);
    }
    for user in [Some("U0FAILURE"), None] {
        world.model.once("feat_spec", Reply::Refusal("I cannot help.".into()));
        requests.push(leave(&world, user, &["retry", "accept"]).await);
    }
    let draft = world.draft_for(REQUESTER).await;
    let id = world.site.latest_id().await;
    requests.push(Request { id, user: Some(REQUESTER.into()), choices: Vec::new() });
    seed_similar(&world);
    for user in [Some("U0SIMILAR"), None] {
        requests.push(leave(&world, user, &["extend_existing", "accept"]).await);
    }
    world.site.rests().await;
    let create = world.github.on("POST /issues").act_then_hold();
    world.slack.click(REQUESTER, &draft, "accept").await;
    create.arrived().await;
    world.stop_by(Signal::KILL).await;
    save(&world, &Scene::of(&world, requests)).await;
}

/// Makes a request, and leaves it at the gate of the first choice.
async fn leave(world: &World, user: Option<&str>, choices: &[&str]) -> Request {
    if let Some(user) = user {
        world.request_by(user, "feat").await;
        world.card_of(user, choices[0]).await;
    } else {
        let code = if choices[0] == "retry" { 1 } else { 3 };
        world.site.run(&["request", "feat", "Export orders as CSV"]).await.exits(code);
    }
    let choices = choices.iter().map(ToString::to_string).collect();
    Request { id: world.site.latest_id().await, user: user.map(String::from), choices }
}

async fn save(world: &World, scene: &Scene) {
    // Packed before anything opens it again, so that it is as `kill -9` left it.
    write_archive(ARCHIVE, &pack(world, &[]));
    let (export, scene) = (world.site.export().await, serde_json::to_string_pretty(scene).unwrap());
    for (name, text) in [(EXPORT, export), (SCENE, scene + "\n")] {
        assert_names_no_place(world, &text);
        fs::write(folder(FORMAT).join(name), text).unwrap();
    }
}

/// The data folder, with more folders put into it.
pub(super) fn pack(world: &World, more: &[(&str, &Path)]) -> Vec<u8> {
    let data = world.site.data();
    // With the last two, the unpacked folder would count as restored from a backup.
    for file in ["ballast", "reserve", "identity", "heartbeat"] {
        let _ = fs::remove_file(data.join(file));
    }
    fs::remove_dir_all(data.join("run")).unwrap();
    let mut archive = tar::Builder::new(Vec::new());
    archive.mode(tar::HeaderMode::Deterministic);
    archive.append_dir_all(".", &data).unwrap();
    more.iter().for_each(|(name, path)| archive.append_dir_all(name, path).unwrap());
    let archive = archive.into_inner().unwrap();
    assert_names_no_place(world, &String::from_utf8_lossy(&archive));
    archive
}

pub(super) fn write_archive(name: &str, mut archive: &[u8]) {
    fs::create_dir_all(folder(FORMAT)).unwrap();
    let mut packed =
        GzEncoder::new(File::create(folder(FORMAT).join(name)).unwrap(), Compression::best());
    std::io::copy(&mut archive, &mut packed).and_then(|_| packed.finish()).unwrap();
}

fn assert_names_no_place(world: &World, text: &str) {
    let root = world.site.folder().parent().unwrap().display().to_string();
    let names_one = |line: &&str| line.contains(&root) || line.contains(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(text.split(['\n', '\0']).find(names_one), None);
}
