//! Runs the plans that a real GPU gets on whatever device is here, against the CPU's body.

use alloc::boxed::Box;

use burn_backend::{Backend, DType, Shape, TensorData, try_read_sync};
use burn_flex::Flex;

use super::*;
use crate::contract::floats::reshape;
use crate::plan::storage::Format;
use crate::plan::storage::Storage;

#[cfg(feature = "cuda")]
type Gpu = burn_cubecl::CubeBackend<cubecl::cuda::CudaRuntime, f32, i32, u8>;
#[cfg(not(feature = "cuda"))]
type Gpu = burn_cubecl::CubeBackend<cubecl::wgpu::WgpuRuntime, f32, i32, u32>;

fn input<B: Backend>(form: &Form) -> Values<B> {
    let (shape, mut at) = (form.storage_shape(), 0.0f32);
    Storage::from_fn(form.format, || {
        let mut next = || {
            at += 1.0;
            (at * 0.618).sin() + at / 1e5
        };
        let floats = (0..shape.num_elements()).map(|_| next()).collect();
        let data = TensorData::new(floats, shape.clone().flatten());
        reshape::<B>(B::float_from_data(data, &Default::default()), shape.clone())
    })
}

fn floats<B: Backend>(outputs: Vec<Values<B>>) -> Vec<f32> {
    let read =
        |part| try_read_sync(B::float_into_data(part)).unwrap().unwrap().to_vec::<f32>().unwrap();
    outputs.into_iter().flat_map(Storage::into_vec).flat_map(read).collect()
}

#[test]
fn wide_vectors_and_shared_sums_give_the_same_values() {
    for (format, shape, reduced) in [
        (Format::Split, [3, 2, 36_000], [1, 2, 1]),
        (Format::Split, [5, 3, 4000], [1, 3, 1]),
        (Format::Interleaved, [70, 1, 6], [70, 1, 1]),
        (Format::Interleaved, [1500, 1, 35], [1, 1, 35]),
    ] {
        let [each, once] =
            [shape, reduced].map(|shape| Port::of(Form { format, shape: shape.into() }));
        let (form, reduced) = (each.form.clone(), Some(Shape::from(reduced)));
        let (fused, _) = Fused::record(
            "test",
            vec![each.clone()],
            reduced,
            DType::F32,
            false,
            Box::new(|_, z| {
                let centred = [z[0][0], z[0][1]].map(|part| part - part.mean());
                let spread = centred.map(|part| part.square().mean());
                let scaled = vec![centred[0] / spread[1], centred[1] * spread[0]];
                vec![
                    Output { port: each, floats: scaled },
                    Output { port: once, floats: spread.into() },
                ]
            }),
        );

        let given = input::<Gpu>(&form);
        let own = crate::kernel::limits(&given.first().client, DType::F32.into());
        let run = || crate::contract::run::<Gpu, _>(&fused, vec![given]);
        let actual = floats::<Gpu>(crate::kernel::with_limits(own.as_on_a_gpu(), run));
        let expected =
            floats::<Flex>(crate::contract::run::<Flex, _>(&fused, vec![input::<Flex>(&form)]));
        assert_eq!(actual.len(), expected.len());
        for (actual, expected) in actual.iter().zip(expected) {
            assert!((actual - expected).abs() < 1e-5, "{actual} is not {expected} for {form:?}");
        }
    }
}
