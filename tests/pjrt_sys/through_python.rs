//! Random values of the five core types go from pjrt_sys through Python and back.

use std::cell::RefCell;
use std::fmt::Debug;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use pjrt_sys::protos::xla as theirs;
use proptest::collection::{hash_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use xla_prost::messages::xla as ours;
use xla_prost::prost::Name;

/// Python gets pjrt_sys's bytes, reads each field, and builds a new message from the values.
fn round_trip<O, T>(values: impl Strategy<Value = T>)
where
    O: Name + Default + PartialEq + Debug + for<'a> TryFrom<&'a T, Error: Debug>,
    T: pjrt_prost::Message + Default + PartialEq + TryFrom<O, Error: Debug>,
{
    let mut python = Command::new(std::env::var("PYTHON").expect("PYTHON has xla_prost installed"))
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/rebuild.py"), &O::full_name()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let pipes = (python.stdin.take().unwrap(), BufReader::new(python.stdout.take().unwrap()));
    let pipes = RefCell::new(pipes);

    let config = Config { cases: 1000, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&values, |sent| {
        let (input, output) = &mut *pipes.borrow_mut();
        writeln!(input, "{:?}", sent.encode_to_vec())?;
        let mut line = String::new();
        output.read_line(&mut line)?;
        prop_assert!(line.ends_with('\n'), "Python has stopped");
        let bytes = line.split_whitespace().map(str::parse).collect::<Result<Vec<u8>, _>>()?;

        prop_assert_eq!(&T::decode(&*bytes)?, &sent);
        let received = O::decode(&*bytes)?;
        prop_assert_eq!(&received, &O::try_from(&sent).unwrap());
        prop_assert_eq!(T::try_from(received).unwrap(), sent);
        Ok(())
    });
    drop(pipes);
    assert!(python.wait().unwrap().success());
    outcome.unwrap();
}

#[test]
fn while_loop_backend_config() {
    round_trip::<ours::WhileLoopBackendConfig, _>(any::<Option<i64>>().prop_map(|n| {
        let count =
            n.map(|n| theirs::while_loop_backend_config::KnownTripCount { n: n >> (n & 63) });
        theirs::WhileLoopBackendConfig { known_trip_count: count }
    }));
}

#[test]
fn cross_program_prefetch() {
    let parts = (any::<i64>(), vec(any::<i64>(), 0..40), -2..2_i64);
    round_trip::<ours::CrossProgramPrefetch, _>(parts.prop_map(|(parameter, index, offset)| {
        theirs::CrossProgramPrefetch { parameter, index, offset }
    }));
}

#[test]
fn parameter_replication() {
    round_trip::<ours::ParameterReplication, _>(
        vec(any::<bool>(), 0..200)
            .prop_map(|flags| theirs::ParameterReplication { replicated_at_leaf_buffers: flags }),
    );
}

#[test]
fn frontend_attributes() {
    let text = || vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let maps = hash_map(text(), text(), 0..8);
    round_trip::<ours::FrontendAttributes, _>(
        maps.prop_map(|map| theirs::FrontendAttributes { map }),
    );
}

#[test]
fn while_loop_unrolling() {
    round_trip::<ours::DebugOptions, _>(prop_oneof![0..5, any::<i32>()].prop_map(|number| {
        theirs::DebugOptions { xla_gpu_enable_while_loop_unrolling: number, ..Default::default() }
    }));
}
