//! The program as a user runs it, for one step.

use std::process::Command;

#[test]
fn both_beamformers_beat_the_best_microphone() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_beamform"));
    let output =
        command.current_dir(&dir).args(["--steps", "1", "--scenes", "1"]).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));

    let [microphone, oracle, trained] = ["best microphone: ", "oracle MVDR: ", "trained MVDR: "]
        .map(|label| {
            let (figure, _) =
                text.split_once(label).and_then(|(_, rest)| rest.split_once(" dB")).expect(&text);
            figure.parse::<f64>().unwrap()
        });
    assert!(oracle > microphone + 6.0 && trained > microphone + 1.0, "{text}");
    assert!(
        std::fs::read_to_string(dir.path().join("beamform-out/waveforms.svg"))
            .unwrap()
            .contains("trained")
    );
}
