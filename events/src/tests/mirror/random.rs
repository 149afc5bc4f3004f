//! Random bit flips and truncations, in any file of either copy, lose nothing that was acknowledged.
//!
//! `TOLLGATE_DAMAGES` is their number, and `TOLLGATE_SEED` picks others.

use std::fs;

use fastrand::Rng;

use super::*;

/// A log lives through this many damages, and so is repaired from repaired copies too.
const DAMAGES_PER_LOG: u64 = 10;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().expect("a number"))
}

/// Returns what it has done.
fn damage(data: &Data, random: &mut Rng) -> String {
    let is_live = |path: &PathBuf| {
        !path.to_string_lossy().contains("damaged") && path.metadata().unwrap().len() > 0
    };
    let copy = if random.bool() { data.path("log") } else { data.mirror() };
    let files = Vec::from_iter(files_under(&copy).into_iter().filter(is_live));
    let largest = files.iter().max_by_key(|path| path.metadata().unwrap().len());
    let path = if random.bool() { largest } else { random.choice(&files) }.unwrap();
    let mut bytes = fs::read(path).unwrap();
    // Much of sled's file is unused, and damage there would prove little.
    let is_used = |place: &usize| bytes[*place..].iter().take(64).any(|byte| *byte != 0);
    let place = (0..100).map(|_| random.usize(..bytes.len())).find(is_used).unwrap_or(0);
    let is_cut = random.u8(..4) == 0;
    match is_cut {
        true => bytes.truncate(place),
        false => bytes[place] ^= 1 << random.u8(..8),
    }
    fs::write(path, bytes).unwrap();
    format!("{} {} at {place}", if is_cut { "cut" } else { "flipped" }, path.display())
}

#[test]
fn random_damage_to_either_copy_loses_no_acknowledged_record() {
    let (count, seed) = (setting("TOLLGATE_DAMAGES", 40), setting("TOLLGATE_SEED", 1));
    let (mut random, mut data, mut pairs) = (Rng::with_seed(seed), Data::new(), Pairs::new());
    let (mut next, mut rebuilt, mut rewritten) = (0, 0, 0);
    for round in 0..count {
        if round % DAMAGES_PER_LOG == 0 {
            data = Data::new();
            let mut open = data.open();
            // One log in five is too large to be checked in full at opening.
            if round / DAMAGES_PER_LOG % 5 == 2 {
                (0..6).for_each(|bulk| open.add_bulk(1_000_000 + bulk, 700));
            }
            open.add(u32::MAX);
            pairs = open.close();
        }
        let done = format!("seed {seed}, round {round}: {}", damage(&data, &mut random));
        let mut open = data.try_open().unwrap_or_else(|error| panic!("{done}: {error}"));
        assert!(open.pairs() == pairs, "{done}: {:#?}", open.repairs());
        open.store.check().unwrap_or_else(|error| panic!("{done}: {error}"));
        assert!(!open.has_lost() && open.store.health().trouble.is_none(), "{done}");
        rebuilt += open.repairs().iter().filter(|text| text.contains("rebuilt")).count();
        rewritten += open.repairs().iter().filter(|text| text.contains("written again")).count();
        for _ in 0..random.u8(1..5) {
            open.add(next);
            next += 1;
        }
        if random.u8(..4) == 0 {
            open.remove(next - 1);
        }
        pairs = open.close();
    }
    data.assert_mirror_holds(&pairs);
    println!("Damages: {count}. Logs rebuilt: {rebuilt}. Mirrors written again: {rewritten}.");
    assert!(count < 20 || rebuilt.min(rewritten) > 0, "the damage has hit nothing");
}
