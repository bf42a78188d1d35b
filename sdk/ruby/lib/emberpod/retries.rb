# frozen_string_literal: true

module Emberpod
  # Counts the failures of one call since it last made progress.
  class Retries
    FIRST_BACKOFF = 0.1
    MOST_DOUBLINGS = 6

    def initialize(limit)
      @limit = limit
      progress
    end

    def progress
      @failures = 0
    end

    # Returns when it is time to try again, or raises the error if no attempt is left.
    def wait(error)
      raise error if @failures >= @limit

      backoff = FIRST_BACKOFF * (2**[@failures, MOST_DOUBLINGS].min) * rand(0.75..1.25)
      @failures += 1
      sleep [backoff, error.retry_after || 0].max
    end
  end
  private_constant :Retries
end
