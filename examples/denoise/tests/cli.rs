//! The program as a user runs it, on files made here.

use std::path::{Path, PathBuf};
use std::process::Command;

use hound::{SampleFormat, WavReader, WavSpec, WavWriter};

/// Whether it succeeded, and all that it printed.
fn denoise(dir: &Path, arguments: &str) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_denoise"))
        .current_dir(dir)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

const MONO: WavSpec = WavSpec {
    channels: 1,
    sample_rate: 2000,
    bits_per_sample: 16,
    sample_format: SampleFormat::Int,
};

fn write_tone(path: &Path, spec: WavSpec, len: usize, level: f32) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut writer = WavWriter::create(path, spec).unwrap();
    for at in 0..len * usize::from(spec.channels) {
        let sample = level * (0.7 * (at / usize::from(spec.channels)) as f32).sin();
        match spec.sample_format {
            SampleFormat::Float => writer.write_sample(sample).unwrap(),
            SampleFormat::Int => writer
                .write_sample((sample * 2f32.powi(i32::from(spec.bits_per_sample) - 1)) as i32)
                .unwrap(),
        }
    }
    writer.finalize().unwrap();
}

/// The format, the length and the RMS level.
fn measure(path: &Path) -> (WavSpec, u32, f32) {
    let reader = WavReader::open(path).unwrap();
    let (spec, len) = (reader.spec(), reader.duration());
    let samples: Vec<f32> = match spec.sample_format {
        SampleFormat::Float => reader.into_samples().map(Result::unwrap).collect(),
        SampleFormat::Int => (reader.into_samples::<i32>())
            .map(|sample| sample.unwrap() as f32 / 2f32.powi(i32::from(spec.bits_per_sample) - 1))
            .collect(),
    };
    (spec, len, (samples.iter().map(|x| x * x).sum::<f32>() / samples.len().max(1) as f32).sqrt())
}

/// `fixtures/format-1` holds a model of that format, with a recording and what it made of it.
#[test]
fn opens_a_model_of_format_1() {
    let (temporary, fixture) = (tempfile::tempdir().unwrap(), fixture("format-1"));
    let (ok, text) = denoise(
        &fixture,
        &format!("--model . --clean noisy.wav --out {}", temporary.path().display()),
    );
    assert!(ok, "{text}");
    let [actual, expected] =
        [temporary.path().join("noisy.wav"), fixture.join("cleaned.wav")].map(|path| {
            WavReader::open(path)
                .unwrap()
                .into_samples::<i32>()
                .map(Result::unwrap)
                .collect::<Vec<_>>()
        });
    assert!(
        actual.len() == expected.len()
            && actual.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= 2)
    );
}

/// The second half of a recording is its first, 40 dB lower, and so it must come out.
fn assert_follows_the_level(dir: &Path, model: &Path) {
    const HALF: usize = 4096;
    let float = WavSpec { bits_per_sample: 32, sample_format: SampleFormat::Float, ..MONO };
    let noisy = WavReader::open(fixture("format-1/noisy.wav")).unwrap().into_samples::<i16>();
    let noisy: Vec<_> = noisy.map(|sample| f32::from(sample.unwrap()) / 32768.0).collect();
    let mut writer = WavWriter::create(dir.join("step.wav"), float).unwrap();
    for gain in [1.0, 0.01] {
        noisy.iter().cycle().take(HALF).for_each(|x| writer.write_sample(x * gain).unwrap());
    }
    writer.finalize().unwrap();

    let (ok, text) =
        denoise(dir, &format!("--model {} --out step --clean step.wav", model.display()));
    assert!(ok, "{text}");
    let cleaned = WavReader::open(dir.join("step/step.wav")).unwrap().into_samples::<f32>();
    let cleaned: Vec<_> = cleaned.map(Result::unwrap).collect();
    let (loud, quiet) = cleaned.split_at(HALF);
    let error: f32 = loud.iter().zip(quiet).map(|(a, b)| (a - 100.0 * b).powi(2)).sum();
    let share = error / loud.iter().map(|a| a * a).sum::<f32>();
    assert!(share < 0.01, "the halves differ by {share} of their power");
}

#[test]
fn a_model_of_format_1_follows_the_level() {
    assert_follows_the_level(tempfile::tempdir().unwrap().path(), &fixture("format-1"));
}

#[test]
fn trains_then_cleans_recordings_of_every_format() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    write_tone(&dir.join("speech/deep/a.WAV"), MONO, 3000, 0.5);
    write_tone(&dir.join("speech/silent.wav"), MONO, 3000, 0.0);
    write_tone(&dir.join("speech/no-samples.wav"), MONO, 0, 0.0);
    std::fs::write(dir.join("speech/no-bytes.wav"), []).unwrap();

    let (ok, text) = denoise(dir, "--data speech --test speech --steps 2 --out run");
    assert!(ok && text.contains("1 silent, 2 empty"), "{text}");
    assert!(text.contains("4 test files are also training files"), "{text}");
    assert!(text.lines().last().unwrap().starts_with("SI-SNR improvement: "), "{text}");
    assert!(
        ["spectrogram.png", "sample-0-noisy.wav", "sample-0-cleaned.wav"]
            .iter()
            .all(|name| dir.join("run").join(name).exists())
    );

    assert_follows_the_level(dir, &dir.join("run"));

    let float = WavSpec { bits_per_sample: 32, sample_format: SampleFormat::Float, ..MONO };
    let files = [
        ("8.wav", WavSpec { bits_per_sample: 8, ..MONO }, 1001, 0.5),
        ("stereo.WAV", WavSpec { channels: 2, ..MONO }, 777, 0.05),
        ("24.wav", WavSpec { bits_per_sample: 24, ..MONO }, 900, 0.001),
        ("32.wav", WavSpec { bits_per_sample: 32, ..MONO }, 900, 0.9),
        ("float.wav", float, 900, 2.0),
        ("silent.wav", MONO, 5, 0.0),
        ("empty.wav", MONO, 0, 0.0),
    ];
    for (name, spec, len, level) in files {
        write_tone(&dir.join(name), spec, len, level);
    }
    let (ok, text) = denoise(
        dir,
        &format!("--model run --out cleaned --clean {}", files.map(|file| file.0).join(" ")),
    );
    assert!(ok, "{text}");
    for (name, ..) in files {
        let (before, after) = (measure(&dir.join(name)), measure(&dir.join("cleaned").join(name)));
        assert_eq!((after.0, after.1), (before.0, before.1), "{name}");
        assert!(
            (after.2 - before.2).abs() <= 0.15 * before.2,
            "{name}: level {} became {}",
            before.2,
            after.2
        );
    }

    write_tone(&dir.join("fast.wav"), WavSpec { sample_rate: 44_100, ..MONO }, 900, 0.5);
    std::fs::write(dir.join("cut.wav"), &std::fs::read(dir.join("32.wav")).unwrap()[..500])
        .unwrap();
    let original = std::fs::read(dir.join("8.wav")).unwrap();
    for (arguments, words) in [
        ("--model run --out cleaned --clean fast.wav", ["fast.wav", "44100 Hz"]),
        ("--model run --out cleaned --clean cut.wav", ["cut.wav", "cut short"]),
        ("--model run --out speech/.. --clean 8.wav", ["8.wav", "overwrite"]),
        ("--model run --out twice --clean 8.wav cleaned/8.wav", ["8.wav", "same name"]),
        ("--model speech --clean 8.wav", ["model.json", "--model"]),
        ("--data cut.wav --test speech", ["cut.wav", "WAV"]),
        ("--data missing --test speech", ["missing", "cannot search"]),
    ] {
        let (ok, text) = denoise(dir, arguments);
        assert!(!ok && words.iter().all(|word| text.contains(word)), "{arguments}: {text}");
    }
    assert_eq!(std::fs::read(dir.join("8.wav")).unwrap(), original);
}

#[test]
fn a_damaged_file_gives_no_output_and_the_others_are_cleaned() {
    let temporary = tempfile::tempdir().unwrap();
    let (dir, model) = (temporary.path(), fixture("format-1"));
    let mut bytes = std::fs::read(fixture("slow.flac")).unwrap();
    // As if written to a pipe, it states no length.
    bytes[22..42].fill(0);
    std::fs::write(dir.join("whole.flac"), &bytes).unwrap();
    std::fs::write(dir.join("cut.flac"), &bytes[..bytes.len() - 10]).unwrap();
    let (ok, text) =
        denoise(dir, &format!("--model {} --out out --clean cut.flac whole.flac", model.display()));
    assert!(!ok && text.contains("cut.flac") && text.contains("cut short"), "{text}");
    assert!(!dir.join("out/cut.wav").exists());
    assert_eq!(measure(&dir.join("out/whole.wav")).1, 600);
}

#[test]
fn training_replaces_no_file_unless_asked() {
    let temporary = tempfile::tempdir().unwrap();
    let (dir, train) = (temporary.path(), "--data speech --test speech --steps 1 --out run");
    write_tone(&dir.join("speech/a.wav"), MONO, 600, 0.5);
    std::fs::create_dir(dir.join("run")).unwrap();
    for name in ["model.json", "model.mpk", "spectrogram.png", "sample-2-cleaned.wav"] {
        let path = dir.join("run").join(name);
        std::fs::write(&path, "mine").unwrap();
        let (ok, text) = denoise(dir, train);
        assert!(!ok && text.contains(name) && text.contains("--overwrite"), "{text}");
        assert!(!text.contains("Training"), "{text}");
        assert_eq!(std::fs::read(&path).unwrap(), b"mine");
        std::fs::remove_file(path).unwrap();
    }
    std::fs::write(dir.join("run/model.mpk"), "mine").unwrap();
    let (ok, text) = denoise(dir, &format!("{train} --overwrite"));
    assert!(ok, "{text}");
    assert_ne!(std::fs::read(dir.join("run/model.mpk")).unwrap(), b"mine");
}

#[test]
fn cleaning_replaces_no_other_file_unless_asked() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    let clean = format!("--model {} --out out --clean a.wav", fixture("format-1").display());
    let output = || std::fs::read(dir.join("out/a.wav")).unwrap();
    write_tone(&dir.join("a.wav"), MONO, 600, 0.5);
    write_tone(&dir.join("out/a.wav"), MONO, 900, 0.5);
    let mine = output();

    let (ok, text) = denoise(dir, &clean);
    assert!(!ok && text.contains("a.wav") && text.contains("--overwrite"), "{text}");
    assert_eq!(output(), mine);
    // The second run finds just what it would write.
    for arguments in [&format!("{clean} --overwrite"), &clean] {
        let (ok, text) = denoise(dir, arguments);
        assert!(ok, "{text}");
        assert_eq!(measure(&dir.join("out/a.wav")).1, 600);
    }

    std::fs::remove_file(dir.join("out/a.wav")).unwrap();
    std::fs::hard_link(dir.join("a.wav"), dir.join("out/a.wav")).unwrap();
    let (ok, text) = denoise(dir, &format!("{clean} --overwrite"));
    assert!(!ok && text.contains("overwrite the input"), "{text}");
}

/// What is said of the folder `speech`. The test folder holds only silence, which ends the run.
fn report_on(dir: &Path) -> String {
    write_tone(&dir.join("silence/a.wav"), MONO, 1, 0.0);
    denoise(dir, "--data speech --test silence").1
}

#[test]
fn the_attribute_files_of_macos_are_not_recordings() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    write_tone(&dir.join("speech/a.wav"), MONO, 3000, 0.5);
    std::fs::write(dir.join("speech/._a.wav"), b"\0\x05\x16\x07\0\x02\0\0Mac OS X").unwrap();
    let text = report_on(dir);
    assert!(text.contains("Read 1 training files"), "{text}");
}

#[cfg(unix)]
#[test]
fn broken_links_are_skipped_and_counted() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    write_tone(&dir.join("speech/a.wav"), MONO, 3000, 0.5);
    for (link, target) in
        [("b.wav", "gone.wav"), ("notes", "gone"), ("c.wav", "c.wav"), ("up", ".")]
    {
        std::os::unix::fs::symlink(target, dir.join("speech").join(link)).unwrap();
    }
    let text = report_on(dir);
    assert!(text.contains("Read 1 training files") && text.contains("4 broken links"), "{text}");
}

#[test]
fn flac_and_mp3_are_used_where_there_is_no_wav() {
    let temporary = tempfile::tempdir().unwrap();
    let dir = temporary.path();
    std::fs::create_dir(dir.join("speech")).unwrap();
    for name in ["tone.flac", "tone.mp3"] {
        std::fs::copy(fixture(name), dir.join("speech").join(name)).unwrap();
    }
    let text = report_on(dir);
    assert!(text.contains("Read 2 training files") && text.contains("8000 Hz"), "{text}");
    write_tone(&dir.join("speech/a.wav"), MONO, 3000, 0.5);
    let text = report_on(dir);
    assert!(text.contains("Read 1 training files") && text.contains("2 FLAC or MP3"), "{text}");
}

#[test]
fn cleans_flac_into_a_wav_file() {
    let temporary = tempfile::tempdir().unwrap();
    let (dir, model) = (temporary.path(), fixture("format-1"));
    std::fs::copy(fixture("slow.flac"), dir.join("a.flac")).unwrap();
    let arguments = format!("--model {} --out out --clean a.flac", model.display());
    let (ok, text) = denoise(dir, &arguments);
    assert!(ok, "{text}");
    let (spec, len, _) = measure(&dir.join("out/a.wav"));
    assert_eq!((spec, len), (MONO, 600));
    let (ok, text) = denoise(dir, &format!("{arguments} a.wav"));
    assert!(!ok && text.contains("same name"), "{text}");
}
