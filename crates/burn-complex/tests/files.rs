//! Files that NumPy and `safetensors` wrote (see `fixtures/make.py`), and damaged ones.

use std::path::{Path, PathBuf};

use burn::backend::Flex;
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::io::{FileError, SafetensorsReader, SafetensorsWriter, load_npy, save_npy};
use burn_complex::prelude::*;

type Matrix<L = Split> = Tensor<Flex, 2, Complex<L>>;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn expected(dtype: DType) -> Matrix {
    let values: Vec<_> =
        (0..6).map(f64::from).map(|k| c64((k + 1.0) / 3.0, 0.0 - k * (1.0 / 7.0))).collect();
    Tensor::from_complex(&values, [2, 3], (&Default::default(), dtype))
}

fn load(path: &Path) -> Result<Matrix, FileError> {
    load_npy(path, &Default::default())
}

fn assert_error<T>(result: Result<T, FileError>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn numpy_files_load_bit_for_bit() {
    for (name, dtype) in [
        ("c64.npy", DType::F32),
        ("c128.npy", DType::F64),
        ("c64-big-endian.npy", DType::F32),
        ("c128-big-endian-fortran.npy", DType::F64),
    ] {
        assert_eq!(
            load(&fixture(name)).unwrap().into_data(),
            expected(dtype).into_data(),
            "{name}"
        );
    }
    let narrowed: Matrix<Interleaved> =
        load_npy(fixture("c128.npy"), (&Default::default(), DType::F32)).unwrap();
    assert_eq!(narrowed.into_data(), expected(DType::F32).into_data());
    let scalar: Tensor<Flex, 1, Complex> =
        load_npy(fixture("scalar.npy"), &Default::default()).unwrap();
    assert_eq!(scalar.into_scalar().0, c64(1.0, 2.0));
}

#[test]
fn saved_arrays_hold_the_bytes_that_numpy_writes() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("z.npy");
    for (name, dtype) in [("c64.npy", DType::F32), ("c128.npy", DType::F64)] {
        save_npy(&path, &expected(dtype)).unwrap();
        let (ours, theirs) = (std::fs::read(&path).unwrap(), std::fs::read(fixture(name)).unwrap());
        assert!(ours.ends_with(&theirs[theirs.len() - 12 * dtype.size()..]));
        assert_eq!(load(&path).unwrap().into_data(), expected(dtype).into_data());
    }
    for dims in [[0, 3], [1, 1]] {
        save_npy(&path, &Matrix::<Split>::ones(dims, &Default::default())).unwrap();
        assert_eq!(load(&path).map(|z| (z.dims(), z.dtype())).unwrap(), (dims, DType::F32));
    }
}

#[test]
fn unfit_and_damaged_arrays_are_errors() {
    assert_error(load(&fixture("real.npy")), "not complex");
    assert_error(load(&fixture("scalar.npy")), "rank 2");
    assert_error(load(&fixture("absent.npy")), "absent.npy");

    let dir = tempfile::tempdir().unwrap();
    let (path, sound) = (dir.path().join("z.npy"), std::fs::read(fixture("c64.npy")).unwrap());
    let with_shape = |shape: &str| {
        let header = format!("{{'descr': '<c8', 'fortran_order': False, 'shape': {shape}}}\n");
        [&sound[..8], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &[0; 48]].concat()
    };
    let endless_header = [&sound[..6], &[2, 0, 0xFF, 0xFF, 0xFF, 0xFF]].concat();
    let cut_short = (0..sound.len()).map(|len| sound[..len].to_vec());
    for bytes in cut_short.chain([
        with_shape("(99999999999, 9)"),
        with_shape("(4611686018427387904, 8)"),
        endless_header,
    ]) {
        std::fs::write(&path, bytes).unwrap();
        assert_error(load(&path), "z.npy is damaged");
    }
}

#[test]
fn safetensors_round_trip() {
    let (file, device) =
        (SafetensorsReader::open(fixture("mixed.safetensors")).unwrap(), Default::default());
    assert_eq!(file.names(), ["weight"]);
    let weight: Matrix = file.tensor("weight", &device).unwrap();
    assert_eq!(weight.to_data(), expected(DType::F32).into_data());
    assert_error(file.tensor::<Flex, 1, Split>("gain", &device), "F32, not C64");
    assert_error(file.tensor::<Flex, 1, Split>("bias", &device), "\"bias\"");
    assert_error(file.tensor::<Flex, 3, Split>("weight", &device), "rank 3");

    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("z.safetensors");
    SafetensorsWriter::new().with("w", &weight.clone().transpose()).save(&path).unwrap();
    let loaded: Matrix<Interleaved> =
        SafetensorsReader::open(&path).unwrap().tensor("w", &device).unwrap();
    assert_eq!(loaded.transpose().into_data(), weight.to_data());
    assert_error(
        SafetensorsWriter::new().with("w", &expected(DType::F64)).save(&path),
        "complex128",
    );
    assert_error(
        SafetensorsWriter::new().with("w", &weight).with("w", &weight).save(&path),
        "twice",
    );

    let sound = std::fs::read(&path).unwrap();
    for bytes in (0..sound.len()).map(|len| sound[..len].to_vec()).chain([vec![0xFF; 64]]) {
        std::fs::write(&path, bytes).unwrap();
        assert_error(SafetensorsReader::open(&path), "damaged");
    }
}
