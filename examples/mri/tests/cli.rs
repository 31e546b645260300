//! The program as a user runs it, for one step.

use std::process::Command;

#[test]
fn both_methods_beat_the_adjoint() {
    let dir = tempfile::tempdir().unwrap();
    let flags = ["--steps", "1", "--phantoms", "1", "--iterations", "4"];
    let output =
        Command::new(env!("CARGO_BIN_EXE_mri")).current_dir(&dir).args(flags).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}{}", String::from_utf8_lossy(&output.stderr));

    let [adjoint, conjugate, network] = ["adjoint: ", "gradients: ", "network: "].map(|label| {
        let (figure, _) =
            text.split_once(label).and_then(|(_, rest)| rest.split_once(" dB")).expect(&text);
        figure.parse::<f64>().unwrap()
    });
    assert!(conjugate > adjoint + 1.0 && network > adjoint + 1.0, "{text}");
    assert_eq!(
        image::image_dimensions(dir.path().join("mri-out/reconstructions.png")).unwrap(),
        (960, 192)
    );
}
