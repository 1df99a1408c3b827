//! One file in the directory of every agent. The first line is its path there.

#![no_main]

use history::fuzz::{ListContext, ReadMode, agents};
use mortise_sdk::testing::Host;

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(data));

fn check(data: &[u8]) {
    let Some(end) = data.iter().position(|&byte| byte == b'\n') else { return };
    let path = format!("/agent/{}", String::from_utf8_lossy(&data[..end]));
    let places = agents::ALL.iter().flat_map(|agent| agent.places);
    let _host = places
        .fold(Host::empty(), |host, place| host.setting(place.setting, "/agent"))
        .file(&path, &data[end + 1..]);
    for source in agents::ALL.iter().flat_map(|agent| (agent.sources)()).flatten() {
        for session in source.list(&mut ListContext::default()).unwrap_or_default() {
            let Ok(Some(whole)) = source.read(&session, ReadMode::Whole) else { continue };
            let messages: Vec<_> = whole.messages.iter().collect();
            assert!(source.read_messages(&session, &messages).is_ok());
        }
    }
}
