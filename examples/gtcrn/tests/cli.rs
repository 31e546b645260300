//! The program as a user runs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use denoise::Recording;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/pytorch");

/// The error, if it fails.
fn run(paths: [&Path; 3], flags: &[&str]) -> Result<(), String> {
    let output =
        Command::new(env!("CARGO_BIN_EXE_gtcrn")).args(paths).args(flags).output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
}

#[test]
fn another_models_file_is_refused_and_nothing_is_replaced() {
    let (dir, other) = (tempfile::tempdir().unwrap(), Path::new(FIXTURES).join("port.ckpt"));
    let [input, output] = ["in.wav", "out.wav"].map(|name| dir.path().join(name));
    let error = run([&other, &input, &output], &[]).unwrap_err();
    assert!(error.contains("port.ckpt") && error.contains("\"model\""), "{error}");

    std::fs::write(&output, "kept").unwrap();
    assert!(run([&other, &input, &output], &[]).unwrap_err().contains("--overwrite"));
    assert_eq!(std::fs::read(&output).unwrap(), b"kept");
}

/// `GTCRN` names a folder with the authors' checkpoint and `mix.wav`, and what their network makes of it in PyTorch.
#[test]
#[ignore = "needs the authors' files"]
fn it_matches_pytorch_offline_and_streamed() {
    let (dir, folder) =
        (tempfile::tempdir().unwrap(), PathBuf::from(std::env::var_os("GTCRN").unwrap()));
    let [checkpoint, input, expected] =
        ["model_trained_on_dns3.tar", "mix.wav", "expected.wav"].map(|name| folder.join(name));
    let output = dir.path().join("out.wav");
    for flags in [&[][..], &["--stream", "--overwrite"]] {
        run([&checkpoint, &input, &output], flags).unwrap();
        let [ours, theirs] =
            [&output, &expected].map(|path| Recording::read(path).unwrap().channels.concat());
        assert_eq!(ours.len(), theirs.len());
        assert!(
            ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() * 32768.0 <= 4.0)
        );
    }
}
