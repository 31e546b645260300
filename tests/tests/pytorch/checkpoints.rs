//! Files from `torch.save`, which `fixtures/pytorch/checkpoints.py` wrote, and damaged ones.

use std::path::Path;

use burn::backend::Flex;
use burn::nn::{LinearConfig, PReluConfig};
use burn_complex::io::checkpoint::{read, write};
use burn_complex_nn::{ModReLUConfig, PyTorchWeights};
use burn_complex_tests::parameters::tensors_of;

use crate::files::{assert_not_loaded, fixture, out_folder};

type Contents = Vec<(String, Vec<usize>, Vec<f64>)>;

fn contents(path: &Path) -> Result<Contents, String> {
    let entries = read(path).map_err(|error| error.to_string())?;
    let arrays = entries.into_iter().map(|entry| {
        let (name, array) = (entry.name(), entry.array?);
        Ok((name, array.shape, array.scalars.iter().collect()))
    });
    let mut arrays = arrays.collect::<Result<Contents, String>>()?;
    arrays.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(arrays)
}

#[test]
fn every_view_and_dtype_is_read_from_each_container() {
    let complex = |at: &[u8], sign: f64| -> Vec<f64> {
        at.iter().flat_map(|&k| [k.into(), sign * f64::from(k) / 2.0]).collect()
    };
    let all: Vec<u8> = (0..12).collect();
    let mut expected: Vec<(&str, &[usize], Vec<f64>)> = vec![
        ("transposed", &[4, 3], complex(&[0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11], -1.0)),
        ("sliced", &[2, 2], complex(&[4, 6, 8, 10], -1.0)),
        ("expanded", &[2, 4], complex(&[0, 1, 2, 3, 0, 1, 2, 3], -1.0)),
        ("scalar", &[], complex(&[11], -1.0)),
        ("conjugated", &[3, 4], complex(&all, 1.0)),
        ("negated", &[3, 4], all.iter().map(|&k| f64::from(k) / 2.0).collect()),
        ("parameter", &[3, 4], all.iter().map(|&k| k.into()).collect()),
        ("complex128", &[3], vec![1.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
        ("empty", &[0, 3], vec![]),
    ];
    for name in "float64 float16 bfloat16 int64 int32 int16 int8 uint8 bool".split(' ') {
        expected.push((name, &[3], vec![1.0, 0.0, 1.0]));
    }
    expected.sort_by_key(|entry| entry.0);
    let expected: Contents = expected
        .into_iter()
        .map(|(name, shape, values)| (name.into(), shape.into(), values))
        .collect();

    let (folder, _kept) = out_folder();
    write(&folder.join("views.pt"), &[], read(&fixture("views.pt")).unwrap()).unwrap();
    let theirs = ["views.pt", "views-protocol-4.pt", "views-before-1.6.pth"].map(fixture);
    for path in theirs.iter().chain([&folder.join("views.pt")]) {
        assert_eq!(contents(path).unwrap(), expected, "{path:?}");
    }
}

#[test]
fn a_whole_model_has_the_names_of_its_state_dict() {
    let device = Default::default();
    let mut model =
        (LinearConfig::new(1, 1).init::<Flex>(&device), vec![PReluConfig::new().init(&device)]);
    PyTorchWeights::open(fixture("whole-model.tar")).unwrap().load_into(&mut model).unwrap();
    assert_eq!(tensors_of(&model), [[1.0], [2.0], [3.0]]);
}

#[test]
fn a_state_dict_under_a_key_is_pointed_to() {
    let (open, layer) = (
        || PyTorchWeights::open(fixture("port.ckpt")).unwrap(),
        ModReLUConfig::new(2).init::<Flex>(&Default::default()),
    );
    assert_not_loaded(open(), layer, &["\"state_dict\"", "`under`", "more"]);
    let message = open().under("model").err().unwrap().to_string();
    assert!(
        message.contains("\"model\"; some are under {\"optimizer_states\", \"state_dict\"}"),
        "{message}"
    );
}

#[test]
fn a_sparse_tensor_is_an_error_only_where_it_is_needed() {
    let open = || PyTorchWeights::open(fixture("sparse.pt")).unwrap().allow_unused(true);
    let mut layer = ModReLUConfig::new(2).init::<Flex>(&Default::default());
    open().load_into(&mut layer).unwrap();
    assert_eq!(tensors_of(&layer), [[1.0; 2]]);
    assert_not_loaded(open().rename("bias", "x").rename("sparse", "bias"), layer, &["is sparse"]);
}

fn contents_of(bytes: &[u8]) -> Result<Contents, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    contents(file.path())
}

#[test]
fn damage_is_an_error_and_never_changes_an_archives_values() {
    for name in ["views.pt", "views-before-1.6.pth"] {
        let (sound, right) =
            (std::fs::read(fixture(name)).unwrap(), contents(&fixture(name)).unwrap());
        for at in (0..sound.len()).step_by(5) {
            assert!(contents_of(&sound[..at]).is_err(), "{name} cut at {at}");
            let flipped = contents_of(&[&sound[..at], &[!sound[at]], &sound[at + 1..]].concat());
            // The older container has no checksums.
            assert!(
                name != "views.pt" || flipped.ok().is_none_or(|read| read == right),
                "byte {at}"
            );
        }
    }
    assert!(
        contents_of(b"version https://git-lfs.github.com/spec/v1").unwrap_err().contains("LFS")
    );
}

/// The older container around a pickle, with one storage `0` of one float.
fn series(pickle: &[u8]) -> Vec<u8> {
    let start = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.K\x01.}.";
    [start, pickle, b".]U\x010a.\x01\0\0\0\0\0\0\0\0\0\x80\x3f"].concat()
}

/// A tensor of that storage, with one axis of this length and stride.
fn view(len: u32, stride: u8) -> Vec<u8> {
    let storage = b"ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nFloatStorage\nU\x010NK\x01tQK\0J";
    [storage, &len.to_le_bytes()[..], b"\x85K", &[stride], b"\x85tR"].concat()
}

#[test]
fn small_files_that_claim_much_are_refused() {
    assert_eq!(
        contents_of(&series(&view(2, 0))).unwrap(),
        [(String::new(), vec![2], vec![1.0; 2])]
    );
    let doubled = [view(1, 0), b"q\0h\0\x86".repeat(40)].concat();
    let nested = [view(1, 0), b"\x85".repeat(100_000)].concat();
    for (pickle, words) in [
        (view(2, 1), "outside its storage"),
        (view(1 << 28, 0), "times its size"),
        (doubled, "too many"),
        (nested, "too deeply"),
    ] {
        let message = contents_of(&series(&pickle)).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_call_in_the_file_is_not_made() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("made").into_os_string().into_encoded_bytes();
    let call = [b"cos\nmkdir\nX", &(path.len() as u32).to_le_bytes()[..], &path, b"\x85R"].concat();
    assert_eq!(contents_of(&series(&[call, view(1, 0), vec![0x86]].concat())).unwrap().len(), 1);
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[test]
fn tied_weights_are_saved_under_all_their_names() {
    let (dir, weights) = (
        tempfile::tempdir().unwrap(),
        PyTorchWeights::open(fixture("tied.pt")).unwrap().allow_unused(true),
    );
    let (path, layer) = (dir.path().join("tuned.pt"), |alpha| {
        PReluConfig::new().with_alpha(alpha).init::<Flex>(&Default::default())
    });
    weights.save_from(&vec![layer(2.0)], &path).unwrap();
    let mut both = vec![layer(0.0), layer(1.0)];
    let message = weights.save_from(&both, &path).unwrap_err().to_string();
    assert!(message.contains("\"0.weight\" and \"1.weight\" are one tied weight"), "{message}");
    PyTorchWeights::open(&path).unwrap().load_into(&mut both).unwrap();
    assert_eq!(tensors_of(&both), [[2.0], [2.0]]);
}
