package dev.emberpod;

/** The organization's checkpoints. {@link Sandbox#checkpoint(String)} makes one. */
public final class Checkpoints {
  private final Transport transport;

  Checkpoints(Transport transport) {
    this.transport = transport;
  }

  /** Lists them all. */
  public Listing<Checkpoint> list() {
    return list(new CheckpointQuery());
  }

  /** Lists those that match. */
  public Listing<Checkpoint> list(CheckpointQuery query) {
    return new Listing<>(
        transport,
        "/checkpoints",
        query.fields,
        "checkpoints",
        "id",
        json -> Json.convert(json, Checkpoint.class));
  }

  /** Finds a checkpoint. */
  public Checkpoint get(String id) {
    return transport.send(Call.get("/checkpoints/" + Call.segment(id)), Checkpoint.class);
  }

  /** Deletes a checkpoint. */
  public void delete(String id) {
    transport.send(Call.delete("/checkpoints/" + Call.segment(id)));
  }
}
