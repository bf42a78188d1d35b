package dev.emberpod;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The organization's artifacts. {@link Sandbox#uploadArtifact(String)} makes one. */
public final class Artifacts {
  private final Transport transport;

  Artifacts(Transport transport) {
    this.transport = transport;
  }

  /** Lists them all, newest first. */
  public Listing<Artifact> list() {
    return list(new ArtifactQuery());
  }

  /** Lists those that match, newest first. */
  public Listing<Artifact> list(ArtifactQuery query) {
    return new Listing<>(
        transport,
        "/artifacts",
        query.fields,
        "artifacts",
        "id",
        json -> Json.convert(json, Artifact.class));
  }

  /** Finds an artifact. */
  public Artifact get(String id) {
    return transport.send(Call.get(pathOf(id)), Artifact.class);
  }

  /**
   * Opens an artifact. A transfer that is cut resumes; if it cannot, a read throws an {@link
   * EmberpodException}. The caller closes the stream.
   */
  public InputStream download(String id) {
    return Download.ofArtifact(transport, Call.get(pathOf(id) + "/download"));
  }

  /** Saves an artifact locally. The target is replaced only once all of it has come. */
  public void download(String id, Path target) throws IOException {
    Download.save(() -> download(id), target);
  }

  /** Makes a link that needs no key, and works for an hour. */
  public ArtifactUrl url(String id) {
    return url(id, null);
  }

  /** Makes a link that needs no key, and works for this long: from an hour to a day. */
  public ArtifactUrl url(String id, @Nullable Duration expiresIn) {
    var query = new Fields().set("expires_in", Fields.seconds(expiresIn));
    return transport.send(Call.get(pathOf(id) + "/url").query(query), ArtifactUrl.class);
  }

  /** Deletes an artifact, which also ends its links. */
  public void delete(String id) {
    transport.send(Call.delete(pathOf(id)));
  }

  private static String pathOf(String id) {
    return "/artifacts/" + Call.segment(id);
  }
}
