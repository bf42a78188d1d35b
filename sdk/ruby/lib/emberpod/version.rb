# frozen_string_literal: true

module Emberpod
  VERSION = '0.1.0'
end
