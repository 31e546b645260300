//! Files that NumPy and `safetensors` wrote (see `fixtures/make.py`), and damaged ones.

use std::io::Write;
use std::path::{Path, PathBuf};

use burn::backend::Flex;
use burn::prelude::*;
use burn::tensor::DType;
use burn_complex::io::{
    FileError, NpzReader, NpzWriter, SafetensorsReader, SafetensorsWriter, load_bool_npy,
    load_int_npy, load_npy, load_real_npy, save_npy, save_real_npy,
};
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
    assert_eq!(file.names(), ["gain", "weight"]);
    let weight: Matrix = file.tensor("weight", &device).unwrap();
    assert_eq!(weight.to_data(), expected(DType::F32).into_data());
    assert_error(file.tensor::<Flex, 1, Split>("gain", &device), "real, not complex; read it with");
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

/// A header with this text for its shape, and no values.
fn empty_npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<c8', 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x02\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()].concat()
}

fn file_of(bytes: &[u8]) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn load_empty(shape: &str) -> Result<Matrix, FileError> {
    load(file_of(&empty_npy(shape)).path())
}

#[test]
fn headers_that_are_slow_to_parse_are_refused_unparsed() {
    for depth in [3, 40, 1000] {
        for (open, close) in [("{", "}"), ("[", "]"), ("(", ")"), ("{", ""), ("['}])',", "]")] {
            assert_error(load_empty(&(open.repeat(depth) + &close.repeat(depth))), "brackets");
        }
    }
    assert_error(load_empty(&format!("({},)", "9".repeat(1 << 20))), "too long");
    assert_error(load(&fixture("structured.npy")), "structured dtype, which is not read");
}

#[test]
fn an_empty_axis_does_not_excuse_the_others() {
    for [a, b] in [[0, u64::MAX], [u64::MAX, 0], [0, 1 << 63], [0, 1 << 60]] {
        assert_error(load_empty(&format!("({a}, {b})")), "too large");
    }
    assert_error(load_empty("(0, 4294967296, 4294967296)"), "too large");
    for [a, b] in [[0, 1 << 58], [1 << 58, 0]] {
        assert_eq!(load_empty(&format!("({a}, {b})")).unwrap().dims(), [a, b]);
    }
}

fn open_safetensors(tensors: &[String]) -> Result<SafetensorsReader, FileError> {
    let header = format!("{{{}}}", tensors.join(","));
    let bytes = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    SafetensorsReader::open(file_of(&bytes))
}

#[test]
fn safetensors_offsets_cannot_overflow() {
    // The largest tensors that the format allows, which end eight bytes short of 2⁶⁴.
    let len = u64::MAX / 8;
    let tensor = |at: u64| {
        let offsets = [at * len, (at + 1) * len];
        format!(r#""{at}":{{"dtype":"U8","shape":[{len}],"data_offsets":{offsets:?}}}"#)
    };
    let tensors: Vec<_> = (0..8).map(tensor).collect();
    assert_error(open_safetensors(&tensors), "claims 18446744073709551608 bytes, but 0 follow");
}

#[test]
fn safetensors_shapes_cannot_overflow() {
    for shape in [vec![0, u64::MAX], vec![0, 1 << 32, 1 << 32]] {
        let tensor = format!(r#""z":{{"dtype":"C64","shape":{shape:?},"data_offsets":[0,0]}}"#);
        assert_error(open_safetensors(&[tensor]), "too large");
    }
}

#[test]
fn an_archive_is_not_called_damaged() {
    let error = load(&fixture("stored.npz")).unwrap_err();
    assert!(
        matches!(&error, FileError::Mismatch { reason, .. } if reason.contains("NpzReader")),
        "{error}"
    );
}

fn load_named(path: &Path, name: &str) -> Result<TensorData, FileError> {
    let array: Matrix = NpzReader::open(path)?.tensor(name, &Default::default())?;
    Ok(array.into_data())
}

#[test]
fn numpy_archives_load_bit_for_bit() {
    for path in ["stored.npz", "compressed.npz"].map(fixture) {
        assert_eq!(NpzReader::open(&path).unwrap().names(), ["arr_0", "double", "gain", "single"]);
        for (name, dtype) in [("arr_0", DType::F64), ("double", DType::F64), ("single", DType::F32)]
        {
            assert_eq!(load_named(&path, name).unwrap(), expected(dtype).into_data(), "{name}");
        }
        assert_error(load_named(&path, "gain"), "\"gain\" is real, not complex");
        assert_error(load_named(&path, "bias"), "\"bias\"; the arrays are [\"arr_0\"");
    }
    assert_error(NpzReader::open(fixture("c64.npy")), "`load_npy`");
}

#[test]
fn archives_round_trip() {
    let dir = tempfile::tempdir().unwrap();
    let (path, zeros) =
        (dir.path().join("z.npz"), Matrix::<Split>::zeros([64, 64], &Default::default()));
    let arrays = [("a/b", expected(DType::F32)), ("ψ.npy", expected(DType::F64)), ("zeros", zeros)];
    let [stored, compressed] = [NpzWriter::new(), NpzWriter::new().compressed()].map(|writer| {
        arrays.iter().fold(writer, |writer, (name, z)| writer.with(name, z)).save(&path).unwrap();
        for (name, z) in &arrays {
            assert_eq!(load_named(&path, name).unwrap(), z.to_data(), "{name}");
        }
        path.metadata().unwrap().len()
    });
    assert!(compressed < stored / 10, "{compressed} and {stored} bytes");

    let z = expected(DType::F32);
    assert_error(NpzWriter::new().with("z", &z).with("z", &z).save(&path), "twice");
    NpzWriter::new().save(&path).unwrap();
    assert!(NpzReader::open(&path).unwrap().names().is_empty());
}

#[test]
fn damage_to_an_archive_never_changes_a_value() {
    let dir = tempfile::tempdir().unwrap();
    let (path, right) = (dir.path().join("z.npz"), expected(DType::F32).into_data());
    for sound in ["stored.npz", "compressed.npz"].map(|name| std::fs::read(fixture(name)).unwrap())
    {
        for at in (0..sound.len()).step_by(7) {
            std::fs::write(&path, &sound[..at]).unwrap();
            assert_error(NpzReader::open(&path), "z.npz is damaged");
            std::fs::write(&path, [&sound[..at], &[!sound[at]], &sound[at + 1..]].concat())
                .unwrap();
            assert!(load_named(&path, "single").ok().is_none_or(|data| data == right), "byte {at}");
        }
    }
}

#[test]
fn headers_in_an_archive_are_checked_too() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("z.npz");
    for (shape, words) in
        [("{".repeat(40), "brackets"), (format!("(0, {})", u64::MAX), "too large")]
    {
        let mut archive = zip::ZipWriter::new(std::fs::File::create(&path).unwrap());
        archive.start_file("z.npy", zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&empty_npy(&shape)).unwrap();
        archive.finish().unwrap();
        assert_error(load_named(&path, "z"), words);
    }
}

#[test]
fn real_tensors_load_and_save_in_every_format() {
    let (device, dir) = (Default::default(), tempfile::tempdir().unwrap());
    let reals: Tensor<Flex, 2> = load_real_npy(fixture("real.npy"), &device).unwrap();
    assert_eq!(reals.to_data(), expected(DType::F64).real().into_data());
    assert_error(load_real_npy::<Flex, 2>(fixture("c64.npy"), &device), "complex, not real");
    let path = dir.path().join("real.npy");
    save_real_npy(&path, &reals).unwrap();
    assert_eq!(load_real_npy::<Flex, 2>(&path, &device).unwrap().into_data(), reals.to_data());

    let gain: Tensor<Flex, 1> =
        NpzReader::open(fixture("compressed.npz")).unwrap().real_tensor("gain", &device).unwrap();
    assert_eq!(gain.into_data(), TensorData::from([1.0f64; 2]));
    let single = reals.clone().cast(DType::F32).transpose();
    NpzWriter::new().with_real("x", &single).with("z", &expected(DType::F32)).save(&path).unwrap();
    assert_eq!(
        NpzReader::open(&path).unwrap().real_tensor::<Flex, 2>("x", &device).unwrap().into_data(),
        single.to_data()
    );

    let file = SafetensorsReader::open(fixture("mixed.safetensors")).unwrap();
    assert_eq!(
        file.real_tensor::<Flex, 1>("gain", &device).unwrap().into_data(),
        TensorData::from([1.0f32; 2])
    );
    assert_error(file.real_tensor::<Flex, 2>("weight", &device), "complex, not real");
    for dtype in [DType::F16, DType::BF16, DType::F32, DType::F64] {
        let (x, none) =
            (reals.clone().cast(dtype), Tensor::<Flex, 1>::empty([0], (&device, dtype)));
        SafetensorsWriter::new().with_real("x", &x).with_real("none", &none).save(&path).unwrap();
        let file = SafetensorsReader::open(&path).unwrap();
        assert_eq!(file.real_tensor::<Flex, 2>("x", &device).unwrap().into_data(), x.into_data());
        assert_eq!(file.real_tensor::<Flex, 1>("none", &device).unwrap().dims(), [0]);
    }
}

#[test]
fn integers_and_booleans_load_from_every_format() {
    let device = Default::default();
    let (archive, file) = (
        NpzReader::open(fixture("integers.npz")).unwrap(),
        SafetensorsReader::open(fixture("integers.safetensors")).unwrap(),
    );
    assert_eq!(archive.names(), file.names());
    let values = |tensor: Tensor<Flex, 1, Int>| tensor.into_data().iter().collect::<Vec<i64>>();
    for (name, expected) in [
        ("int8", [-128, 127]),
        ("int16", [-32768, 32767]),
        ("int32", [-(1 << 31), (1 << 31) - 1]),
        ("int64", [-1, 1 << 30]),
        ("uint8", [0, 255]),
        ("uint16", [0, 65535]),
        ("uint32", [0, 1 << 30]),
        ("uint64", [0, 1 << 30]),
    ] {
        assert_eq!(values(archive.int_tensor(name, &device).unwrap()), expected, "{name}");
        assert_eq!(values(file.int_tensor(name, &device).unwrap()), expected, "{name}");
    }
    assert_error(archive.int_tensor::<Flex, 1>("wide", &device), "4611686018427387905, which does");
    assert_error(file.int_tensor::<Flex, 1>("int8", (&device, DType::U8)), "-128, which does not");
    assert_error(file.int_tensor::<Flex, 1>("int8", (&device, DType::F32)), "as F32");
    assert_eq!(values(file.int_tensor("wide", (&device, DType::I64)).unwrap()), [(1 << 62) + 1]);
    assert_error(archive.real_tensor::<Flex, 1>("int16", &device), "`int_tensor`");
    assert_eq!(file.int_tensor::<Flex, 1>("none", &device).unwrap().dims(), [0]);

    let raw: Tensor<Flex, 2, Int> = load_int_npy(fixture("iq.npy"), &device).unwrap();
    assert_eq!(values(raw.flatten(0, 1)), [1, -2, 300, -400]);
    for mask in [
        load_bool_npy::<Flex, 1>(fixture("mask.npy"), &device),
        archive.bool_tensor("mask", &device),
        file.bool_tensor("mask", &device),
    ] {
        assert_eq!(values(mask.unwrap().int()), [1, 0, 1]);
    }
}
