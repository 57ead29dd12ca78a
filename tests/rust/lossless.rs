//! `Lossless` keeps what the plain structs drop.

use prost::Message;
use xla_prost::messages::xla::{
    CompileOptionsProto, HloComputationProto, HloInstructionProto, HloProto, ShapeProto, Statistic,
};
use xla_prost::{Error, Lossless};

fn delimited(tag: u8, payload: &[u8]) -> Vec<u8> {
    [&[tag, payload.len() as u8], payload].concat()
}

/// A message with field 1000, which XLA does not have, set to `mark`.
fn marked(message: &impl Message, mark: u8) -> Vec<u8> {
    [message.encode_to_vec(), vec![0xc0, 0x3e, mark]].concat()
}

fn instruction(id: i64, opcode: &str) -> HloInstructionProto {
    HloInstructionProto { id, opcode: opcode.into(), ..Default::default() }
}

fn list(tag: u8, items: &[Vec<u8>]) -> Vec<u8> {
    items.iter().flat_map(|item| delimited(tag, item)).collect()
}

fn shape(size: i64) -> ShapeProto {
    ShapeProto { dimensions: vec![size], ..Default::default() }
}

#[test]
fn a_real_module_gives_its_input_back_and_takes_an_edit() -> Result<(), Error> {
    let data = include_bytes!("../../examples/loops.hlo.pb");
    let mut dump = Lossless::<HloProto>::decode(data)?;
    assert_eq!(dump.encode_to_vec()?, data);

    dump.hlo_module.as_mut().unwrap().computations[1].instructions[0].name.push('x');
    let edited = dump.encode_to_vec()?;
    assert_eq!(edited.len(), data.len() + 1);
    let module = HloProto::decode(&*edited).unwrap().hlo_module.unwrap();
    assert_eq!(module.computations[1].instructions[0].name, "reduce_sum.11x");
    Ok(())
}

#[test]
fn unknown_fields_follow_an_instruction_that_is_moved_and_edited() -> Result<(), Error> {
    let [a, b, c] = [1, 2, 3].map(|id| marked(&instruction(id, "add"), id as u8));
    let mut computation = Lossless::<HloComputationProto>::decode(&list(0x12, &[a, b, c.clone()]))?;
    computation.instructions.reverse();

    computation.instructions[2].opcode = "multiply".into();
    computation.instructions.remove(1);

    let expected = list(0x12, &[c, marked(&instruction(1, "multiply"), 1)]);
    assert_eq!(computation.encode_to_vec()?, expected);
    Ok(())
}

#[test]
fn unknown_fields_follow_names_when_ids_are_renumbered() -> Result<(), Error> {
    let named =
        |id, name: &str| HloInstructionProto { name: name.into(), ..instruction(id, "add") };
    let pair =
        |first| list(0x12, &[marked(&named(first, "a"), 1), marked(&named(first + 1, "b"), 2)]);
    let mut computation = Lossless::<HloComputationProto>::decode(&pair(1))?;
    computation.instructions.iter_mut().for_each(|instruction| instruction.id += 1);
    assert_eq!(computation.encode_to_vec()?, pair(2));
    Ok(())
}

#[test]
fn replacing_an_instruction_that_has_unknown_fields_is_refused() -> Result<(), Error> {
    let data = list(0x12, &[marked(&instruction(1, "add"), 1)]);
    let mut computation = Lossless::<HloComputationProto>::decode(&data)?;
    computation.instructions[0] = instruction(2, "new");
    assert!(matches!(computation.encode_to_vec(), Err(Error::WouldDrop(_))));
    Ok(())
}

#[test]
fn elements_without_names_are_known_by_contents_or_position() -> Result<(), Error> {
    let [a, b] = [1, 2].map(|size| marked(&shape(size), size as u8));
    let tuple = Lossless::<ShapeProto>::decode(&list(0x22, &[a.clone(), b.clone()]))?;

    let mut swapped = tuple.clone();
    swapped.tuple_shapes.reverse();
    assert_eq!(swapped.encode_to_vec()?, list(0x22, &[b.clone(), a]));

    let mut edited = tuple.clone();
    edited.tuple_shapes[0] = shape(9);
    assert_eq!(edited.encode_to_vec()?, list(0x22, &[marked(&shape(9), 1), b]));

    edited.tuple_shapes.push(shape(7));
    let error = edited.encode_to_vec().unwrap_err();
    assert_eq!(error.to_string(), "this would drop unknown fields in xla.ShapeProto.tuple_shapes");
    Ok(())
}

#[test]
fn map_values_keep_their_unknown_fields() -> Result<(), Error> {
    let entry = |key: &[u8], value: &[u8]| [delimited(0x0a, key), delimited(0x12, value)].concat();
    let [a, b] = [entry(b"a", &[0xc0, 0x3e, 1]), entry(b"b", &[0xc0, 0x3e, 2])];
    let mut options = Lossless::<CompileOptionsProto>::decode(&list(0x3a, &[b.clone(), a]))?;
    options.env_option_overrides.remove("a");
    assert_eq!(options.encode_to_vec()?, list(0x3a, &[b]));
    Ok(())
}

#[test]
fn negative_zero_and_a_wrong_wire_type_survive_an_edit() -> Result<(), Error> {
    let kept = [0x11, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x10, 5];
    let mut statistic = Lossless::<Statistic>::decode(&kept)?;
    statistic.stat_name = "x".into();
    assert_eq!(statistic.encode_to_vec()?, [&[0x0a, 1, b'x'][..], &kept].concat());
    Ok(())
}

#[test]
fn invalid_input_names_the_place() {
    let error = Lossless::<ShapeProto>::decode(&[0x22, 1, 0x10]).unwrap_err().to_string();
    assert!(error.ends_with("ShapeProto.tuple_shapes[0].element_type at byte 2"), "{error}");
}
