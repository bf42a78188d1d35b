package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A list whose pages are fetched as they are needed. Each iteration starts afresh.
 *
 * <p>It is safe to stop or delete the items while iterating: none is skipped for that.
 *
 * @param <T> the type of the items
 */
public final class Listing<T> implements Iterable<T> {
  private final Transport transport;
  private final String path;
  private final Fields query;
  private final String itemsField;
  private final String idField;
  private final Function<JsonNode, T> decode;

  Listing(
      Transport transport,
      String path,
      Fields query,
      String itemsField,
      String idField,
      Function<JsonNode, T> decode) {
    this.transport = transport;
    this.path = path;
    this.query = query.copy();
    this.itemsField = itemsField;
    this.idField = idField;
    this.decode = decode;
  }

  @Override
  public Iterator<T> iterator() {
    return new Lookahead<>(new Pager()::next);
  }

  /** Returns the items as a lazy stream. */
  public Stream<T> stream() {
    return Lookahead.stream(iterator());
  }

  private final class Pager {
    private final Queue<T> items = new ArrayDeque<>();
    private final Set<String> seen = new HashSet<>();
    private Fields position = new Fields();
    private boolean more = true;
    private long offset;
    private long total;

    @Nullable T next() {
      while (items.isEmpty() && more) {
        JsonNode page = transport.send(Call.get(path).query(query).query(position));
        if (!page.path(itemsField).isArray()) {
          throw Errors.unexpected("The reply is not a list of " + itemsField, null);
        }
        if (page.path("pagination").has("offset")) {
          takeByOffset(page.path(itemsField), page.path("pagination"));
        } else {
          takeByCursor(page.path(itemsField), page.path("pagination"));
        }
      }
      return items.poll();
    }

    private void takeByCursor(JsonNode page, JsonNode pagination) {
      page.forEach(item -> items.add(decode.apply(item)));
      more = pagination.hasNonNull("next_cursor");
      position = Fields.of("cursor", pagination.path("next_cursor").asText());
    }

    private void takeByOffset(JsonNode page, JsonNode pagination) {
      long removed = total - pagination.path("total").asLong();
      total -= removed;
      if (removed > 0 && offset > 0) {
        // Later items have moved up, into pages that were read already.
        offset = Math.max(0, offset - removed);
      } else {
        for (JsonNode item : page) {
          if (seen.add(item.path(idField).asText())) {
            items.add(decode.apply(item));
          }
        }
        offset += page.size();
        more = pagination.path("has_more").asBoolean() && !page.isEmpty();
      }
      position = Fields.of("offset", offset);
    }
  }
}
