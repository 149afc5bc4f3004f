//! A data folder with its worktrees, its remote and what Slack held, in one archive.

use std::fs::{self, File};
use std::path::Path;

use flate2::read::GzDecoder;
use rustix::process::Signal;
use tollgate_rig::World;

use super::record::{pack, write_archive};
use super::scene::Scene;
use super::{folder, turn_off_the_sweep};

const REMOTE: &str = "remote.git";
const CHAT: &str = "chat.json";

/// With no sandbox, a prompt gives the place of the instructions' copies, which is this machine's.
pub(crate) async fn remove_instructions(world: &World) {
    world.site.git(&["rm", "-q", "AGENTS.md"]).await;
    world.site.commit(&[]).await;
    world.site.git(&["-C", "../remote.git", "fetch", "-q", "../shop", "develop:develop"]).await;
}

/// Kills `serve`, and records what it leaves.
pub(crate) async fn keep(world: &mut World, name: &str) {
    world.stop_by(Signal::KILL).await;
    let data = world.site.data();
    fs::write(data.join(CHAT), serde_json::to_vec(&Scene::of_chat(world)).unwrap()).unwrap();

    // What is made anew when it is missing, and where the remote was.
    let (work, remote) = (data.join("work"), world.site.folder().with_file_name(REMOTE));
    let _ = fs::remove_dir_all(work.join("clones"));
    for run in fs::read_dir(work.join("runs")).into_iter().flatten().map(|it| it.unwrap().path()) {
        ["tree/.git", "scratch"].iter().for_each(|made| drop(fs::remove_dir_all(run.join(made))));
        ["state.json", "git/config"].iter().for_each(|file| forget_place(world, &run.join(file)));
    }
    forget_place(world, &remote.join("config"));
    fs::remove_dir_all(remote.join("hooks")).unwrap();
    write_archive(&format!("{name}.tar.gz"), &pack(world, &[(REMOTE, &remote)]));
}

fn forget_place(world: &World, file: &Path) {
    let root = world.site.folder().parent().unwrap().display().to_string();
    fs::write(file, fs::read_to_string(file).unwrap().replace(&root, "")).unwrap();
}

/// Puts it into a world that is not served yet, and verifies the log.
pub(crate) async fn restore(world: &World, format: u16, name: &str) {
    let (data, remote) = (world.site.data(), world.site.folder().with_file_name(REMOTE));
    let archive = File::open(folder(format).join(format!("{name}.tar.gz"))).unwrap();
    tar::Archive::new(GzDecoder::new(archive)).unpack(&data).unwrap();
    fs::remove_dir_all(&remote).and_then(|()| fs::rename(data.join(REMOTE), remote)).unwrap();
    serde_json::from_slice::<Scene>(&fs::read(data.join(CHAT)).unwrap()).unwrap().stage(world);
    turn_off_the_sweep(world);
    world.site.verify().await;
}
